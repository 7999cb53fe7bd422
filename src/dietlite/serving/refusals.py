"""Requests that get no answer, with the error body that Rasa's clients expect."""

from typing import Any

RASA_VERSION = "3.6.21"  # whose API this is
_REASONS = {
    400: "BadRequest",
    401: "NotAuthenticated",
    403: "NotAuthorized",
    404: "NotFound",
    405: "MethodNotAllowed",
    408: "RequestTimeout",
    409: "Conflict",
    413: "PayloadTooLarge",
    500: "ParsingError",
    503: "ServiceUnavailable",
}


class Refusal(Exception):
    """Ends a request with this HTTP status and message."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def to_dict(self) -> dict[str, Any]:
        """The body of the reply."""
        return {
            "version": RASA_VERSION,
            "status": "failure",
            "message": str(self),
            "reason": _REASONS.get(self.status, "BadRequest"),
            "details": {},
            "help": None,
            "code": self.status,
        }
