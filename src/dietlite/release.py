"""Which release this is."""


def installed_version() -> str:
    """The version of this package, under whichever of its two names it was installed."""
    from importlib.metadata import PackageNotFoundError, version  # takes as long as loading a small model

    try:
        return version("dietlite")
    except PackageNotFoundError:
        return version("dietlite-slim")
