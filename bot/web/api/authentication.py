"""Bearer token authentication, rate limit and scope checks. It runs before the body is read, and ignores cookies."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, Security, params
from fastapi.security import HTTPBearer, SecurityScopes
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Send
from starlette.types import Scope as Connection

from bot.auth import api_tokens
from bot.auth.token_rate_limit import TokenRateLimiter
from bot.config.api_scopes import ApiScope
from bot.db.database import Database
from bot.db.errors import DatabaseUnavailableError
from bot.db.models.api import ApiToken
from bot.service import Service
from bot.web.api.errors import ApiError, handle_api_error
from bot.web.api.schemas import MAX_REQUEST_BYTES, RequesterSchema
from channels.messages import Person

API_PREFIX = "/api"
_BEARER_SCHEME = HTTPBearer(scheme_name="token", description="From `deskhand tokens add`.", auto_error=False)


@dataclass(frozen=True, slots=True)
class ApiContext:
    service: Service
    token: ApiToken

    @property
    def database(self) -> Database:
        return self.service.container.database

    def require_scope(self, scope: ApiScope, field: str = "") -> None:
        if scope not in self.token.scopes:
            raise ApiError(403, f"This request requires a token with the scope {scope}.", field)

    def resolve_requester(self, requester: RequesterSchema | None) -> Person | None:
        """Return `requester` as a Person. If it is None, return the account of a user token, or else None."""
        if requester is None:
            return self.token.principal if self.token.account_name else None
        if requester.verified:
            self.require_scope(ApiScope.VOUCH, "asker.verified")
        return Person(
            id=requester.id.lower() if "@" in requester.id else requester.id,
            name=requester.name,
            verified=requester.verified,
        )


def create_auth_middleware(app: ASGIApp, service: Service) -> Callable[[Connection, Receive, Send], Awaitable[None]]:
    size_limited_app = RequestBodyLimitMiddleware(app, MAX_REQUEST_BYTES)
    rate_limiter = TokenRateLimiter(service.container.config.web.api_requests_per_minute)

    async def handle_request(connection: Connection, receive: Receive, send: Send) -> None:
        request = Request(connection)
        try:
            if connection["path"].startswith(API_PREFIX):
                request.state.context = await authenticate_request(request, service)
                _enforce_rate_limit(rate_limiter, request.state.context.token)
        except (ApiError, DatabaseUnavailableError) as error:
            await handle_api_error(request, error)(connection, receive, send)
        else:
            await size_limited_app(connection, receive, send)

    return handle_request


async def authenticate_request(request: Request, service: Service) -> ApiContext:
    bearer = await _BEARER_SCHEME(request)
    token = (
        await service.container.database.run_read(api_tokens.find_token_by_secret, bearer.credentials)
        if bearer
        else None
    )
    if token is None:
        error_message = (
            "The token is unknown, revoked or expired." if bearer else "Send Authorization: Bearer and a token."
        )
        raise ApiError(
            401, f"{error_message} `deskhand tokens add` creates one.", "Authorization", {"WWW-Authenticate": "Bearer"}
        )
    if token.role not in service.container.config.roles:
        raise ApiError(
            403, f"The token's role {token.role!r} is not in the deskhand.toml that the server started with."
        )
    if int(request.headers.get("Content-Length", 0)) > MAX_REQUEST_BYTES:
        raise ApiError(413, f"The request is larger than the limit of {MAX_REQUEST_BYTES:,} bytes.", "body")
    return ApiContext(service, token)


def _enforce_rate_limit(rate_limiter: TokenRateLimiter, token: ApiToken) -> None:
    if wait_seconds := rate_limiter.admit_request(token.id, time.monotonic()):
        raise ApiError(
            429,
            f"The token has exceeded web.api_requests_per_minute ({rate_limiter.requests_per_minute:,}). "
            f"Retry in {wait_seconds} s.",
            headers={"Retry-After": str(wait_seconds)},
        )


async def _get_context(request: Request) -> ApiContext:
    context: ApiContext = request.state.context
    return context


ApiContextDependency = Annotated[ApiContext, Depends(_get_context)]


async def _check_scopes(
    context: ApiContextDependency, required_scopes: SecurityScopes, _: Annotated[object, Depends(_BEARER_SCHEME)]
) -> None:
    for scope in required_scopes.scopes:
        context.require_scope(ApiScope(scope))


def create_scope_dependency(scope: ApiScope) -> params.Security:
    """Return a dependency that enforces `scope` and declares it in the OpenAPI schema."""
    dependency: params.Security = Security(_check_scopes, scopes=[scope.value])
    return dependency
