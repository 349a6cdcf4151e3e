"""Converts exceptions to the API's JSON error format."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from bot.db.errors import DatabaseUnavailableError
from bot.errors import UserError
from channels.email.parsing.charsets import sanitize_text
from channels.errors import RetryableError

_MAX_FIELD_ERRORS = 10
_MAX_FIELD_NAME_CHARACTERS = 200
_STATUS_DESCRIPTIONS = {
    400: "The body cannot be parsed.",
    401: "The token is missing, unknown, revoked or expired.",
    403: "The token lacks the required permission.",
    404: "The resource does not exist or belongs to another token.",
    409: "The request conflicts with the current state.",
    413: "The request exceeds the size limit.",
    422: "A field is invalid.",
    429: "The token has exceeded its rate limit. The request had no effect.",
}
_RETRY_AFTER_HEADER = {"description": "The seconds to wait before retrying.", "schema": {"type": "integer"}}


class FieldErrorResponse(BaseModel, title="Fault"):
    field: str = Field(examples=["attachments.0.content"])
    problem: str


class ErrorResponse(BaseModel, title="Error"):
    error: str = Field(description="The cause and, where there is one, the fix.")
    fields: list[FieldErrorResponse] = []


class ApiError(HTTPException):
    def __init__(
        self, status: int, error_message: str, field: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, error_message, headers)
        self.field = field


def describe_error_responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    return {
        status: {"description": _STATUS_DESCRIPTIONS[status], "content": content}
        | ({"headers": {"Retry-After": _RETRY_AFTER_HEADER}} if status == 429 else {})
        for status in statuses
    }


def handle_api_error(_: Request, error: Exception) -> Response:
    field_errors: list[FieldErrorResponse] = []
    headers = None
    match error:
        case HTTPException():
            status, error_message, headers = error.status_code, sanitize_text(error.detail), error.headers
            if isinstance(error, ApiError) and error.field:
                field_errors = [FieldErrorResponse(field=error.field, problem=error_message)]
        case RequestValidationError():
            field_errors = [_build_field_error(detail) for detail in error.errors()[:_MAX_FIELD_ERRORS]]
            status, error_message = 422, " ".join(f"{item.field}: {item.problem}" for item in field_errors)
        case DatabaseUnavailableError():  # its message would disclose host names and paths
            status, error_message, headers = 503, "The database is unavailable. Try again.", {"Retry-After": "5"}
        case UserError():
            status, error_message = 409, str(error)
        case RetryableError():
            status, error_message, headers = 503, str(error), {"Retry-After": "1"}
        case _:
            status, error_message = 500, "Internal error. See the server log for the cause."
    return Response(
        ErrorResponse(error=error_message, fields=field_errors).model_dump_json(), status, headers, "application/json"
    )


def _build_field_error(detail: Mapping[str, Any]) -> FieldErrorResponse:
    """Convert a validation error, omitting the input value because it may be large or secret."""
    location, *path = detail["loc"]
    if detail["type"] == "json_invalid":
        return FieldErrorResponse(field="body", problem=f"Invalid JSON at character {path[0]}.")
    if not path and isinstance(detail.get("input"), bytes):
        return FieldErrorResponse(field="body", problem="Send JSON, with Content-Type: application/json.")
    error_message = "Unknown field" if detail["type"] == "extra_forbidden" else detail["msg"]
    field = sanitize_text(".".join(map(str, path or [location])))[:_MAX_FIELD_NAME_CHARACTERS]
    return FieldErrorResponse(field=field, problem=f"{sanitize_text(error_message).removeprefix('Value error, ')}.")
