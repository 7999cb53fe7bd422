"""Errors that a user can mend. The command line prints their message without a traceback."""

from collections.abc import Sequence

_MOST_LISTED = 50


class DietliteError(Exception):
    """The base of all of dietlite's errors."""


class ConfigError(DietliteError):
    """A setting is unknown, out of range, or cannot be met on this machine."""


class DataError(DietliteError):
    """Examples, vectors or text are missing or malformed."""


class DownloadError(DataError):
    """A published file could not be fetched intact."""


class ModelError(DietliteError):
    """A saved model is missing, damaged or from a newer release."""


class TrainingError(DietliteError):
    """A run cannot start or go on."""


def listed(heading: str, problems: Sequence[str]) -> str:
    """One message for several problems, so that all can be mended at once."""
    lines = [f"{heading}:", *problems[:_MOST_LISTED]]
    if len(problems) > _MOST_LISTED:
        lines.append(f"and {len(problems) - _MOST_LISTED} more")
    return "\n  ".join(lines)
