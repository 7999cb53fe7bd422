"""HTTP errors, with the body that Rasa's clients expect."""

import logging
import traceback
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

from dietlite.files import to_json

log = logging.getLogger(__name__)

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
    431: "RequestHeaderFieldsTooLarge",
    500: "ParsingError",
    503: "ServiceUnavailable",
}


class HttpError(HTTPException):
    """Ends a request with this status and message."""

    def to_dict(self) -> dict[str, Any]:
        """The body of the response."""
        return {
            "version": RASA_VERSION,
            "status": "failure",
            "message": self.detail,
            "reason": _REASONS.get(self.status_code, "BadRequest"),
            "details": {},
            "help": None,
            "code": self.status_code,
        }

    def to_response(self) -> Response:
        """The whole response. With a 503, it tells the client when to try again."""
        headers = {"Retry-After": "1"} if self.status_code == 503 else self.headers
        return Response(to_json(self.to_dict()), self.status_code, headers, "application/json")


def internal_error(cause: BaseException) -> HttpError:
    """The 500 for an unforeseen failure. That is logged without its message, which may quote a user's text."""
    log.error("%s\n%s", type(cause).__name__, "".join(traceback.format_tb(cause.__traceback__)))
    return HttpError(500, "dietlite failed. See its log.")
