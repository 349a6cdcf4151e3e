"""Builds the API as a separate app, so that it shares no limits, error pages or schema with the console."""

import json
import re
from importlib.metadata import version
from typing import Any, override

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import NoResultFound
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from bot.errors import UserError
from bot.service import Service
from bot.web.api import approvals, assistants, conversations
from bot.web.api.authentication import API_PREFIX, create_auth_middleware
from bot.web.api.change_poller import ChangePoller
from bot.web.api.errors import ApiError, ErrorResponse, describe_error_responses, handle_api_error
from bot.web.api.schemas import MAX_REQUEST_BYTES
from bot.web.console.app import add_security_headers
from channels.errors import RetryableError

SCHEMA_PATH = "/openapi.json"
_COMPONENT_NAME_PATTERN = re.compile(r"(?<=#/components/schemas/)\w+")


class _ApiApplication(FastAPI):
    @override
    def openapi(self) -> dict[str, Any]:
        """Name each component after its model's `title`, so that renaming a class does not break generated clients."""
        document = super().openapi()
        titles = {name: schema.get("title", name) for name, schema in document["components"]["schemas"].items()}
        text = _COMPONENT_NAME_PATTERN.sub(lambda match: titles.get(match[0], match[0]), json.dumps(document))
        renamed_document: dict[str, Any] = json.loads(text)
        components = renamed_document["components"]
        components["schemas"] = {titles[name]: schema for name, schema in components["schemas"].items()}
        return renamed_document


def add_api(app: FastAPI, service: Service) -> None:
    """Mount the API. Call it last, so that API requests are dispatched before the console's middleware."""
    api = add_security_headers(_create_api(service))

    def create_dispatcher(console: ASGIApp) -> ASGIApp:
        async def dispatch_request(scope: Scope, receive: Receive, send: Send) -> None:
            path = scope["path"] if scope["type"] == "http" else ""
            is_api_request = path in (SCHEMA_PATH, API_PREFIX) or path.startswith(f"{API_PREFIX}/")
            await (api if is_api_request else console)(scope, receive, send)

        return dispatch_request

    app.add_middleware(create_dispatcher)


def _create_api(service: Service) -> FastAPI:
    api = _ApiApplication(
        title="Deskhand",
        version=version("deskhand"),
        description=f"Every operation requires a bearer token. The request size limit is {MAX_REQUEST_BYTES:,} bytes.",
        openapi_url=SCHEMA_PATH,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    api.state.poller = ChangePoller(service.container.database)
    error_responses = describe_error_responses(401, 403, 422, 429) | {
        "default": {"model": ErrorResponse, "description": "Any other error."}
    }
    for module in (conversations, assistants, approvals):
        api.include_router(module.router, prefix=API_PREFIX, responses=error_responses)
    api.add_middleware(create_auth_middleware, service)
    for error_type in (HTTPException, RequestValidationError, UserError, RetryableError, Exception):
        api.add_exception_handler(error_type, handle_api_error)
    api.add_exception_handler(NoResultFound, _handle_erased_conversation)
    return api


def _handle_erased_conversation(request: Request, _: Exception) -> Response:
    return handle_api_error(request, ApiError(404, "The conversation was erased during this request.", "id"))
