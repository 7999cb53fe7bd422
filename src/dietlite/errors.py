"""Errors that a user can mend. The command line prints their message without a traceback."""

from collections.abc import Sequence

MOST_LISTED = 50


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


class DamagedModelError(ModelError):
    """A saved model's files are not as they were written."""

    def __init__(self, folder: object, finding: object) -> None:
        super().__init__(folder, finding)
        self.folder = folder
        self.finding = finding

    def __str__(self) -> str:
        return f"The model in {self.folder} is damaged: {self.finding}. Copy it again, or train a new one."


class LlmError(DietliteError):
    """An LLM gave no usable answer. `kind` is timeout, rate_limit, error, unreachable or nonsense."""

    def __init__(self, kind: str, problem: str) -> None:
        super().__init__(problem)
        self.kind = kind


class TrainingError(DietliteError):
    """A run cannot start or go on."""


def some_of(things: Sequence[object], most: int = 5) -> str:
    """The first few things, for a message, with a count of the rest."""
    more = f" and {len(things) - most:,} more" if len(things) > most else ""
    return ", ".join(map(str, things[:most])) + more


def listed(heading: str, problems: Sequence[str], most: int = MOST_LISTED) -> str:
    """One message for several problems, so that all can be mended at once."""
    lines = [f"{heading}:", *problems[:most]]
    if len(problems) > most:
        lines.append(f"and {len(problems) - most} more")
    return "\n  ".join(lines)
