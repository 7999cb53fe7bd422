"""Which release this is."""


def installed_version() -> str:
    """The version of this package."""
    from importlib.metadata import version  # takes as long as loading a small model

    return version("dietlite")
