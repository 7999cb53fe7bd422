"""Which release this is."""


def installed_version() -> str:
    from importlib.metadata import version  # takes as long as loading a small model

    return version("dietlite")
