"""The Slack Web API client, with typed responses, rate limiting, and errors classified as retryable or permanent."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from functools import cached_property

import aiohttp
from pydantic import ValidationError
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from channels.errors import ChannelError, RetryableError
from channels.slack.settings import APP_TOKEN_HINT, BOT_TOKEN_HINT, SlackSettings
from channels.slack.wire import BotIdentity, SlackPage, SlackPayload

TIMEOUT_SECONDS = 15
PAGE_SIZE = 500
DEFAULT_RETRY_AFTER_SECONDS = 1
SCOPE_HINT = "Paste the manifest from `deskhand init` into the app's App Manifest page and reinstall the app."

_TRANSIENT_ERROR_CODES = {
    "fatal_error",
    "internal_error",
    "request_timeout",
    "service_unavailable",
    "team_added_to_org",
}
_RATE_LIMIT_CODES = {"ratelimited", "rate_limited"}
_TOKEN_ERROR_CODES = {
    "account_inactive",
    "invalid_auth",
    "not_allowed_token_type",
    "not_authed",
    "token_expired",
    "token_revoked",
}
_HINTS_BY_CODE = {
    "channel_not_found": "Check the channel's id and, if it is private, invite the bot to it.",
    "is_archived": "Unarchive the channel or choose another.",
    "missing_scope": SCOPE_HINT,
    "not_in_channel": "Invite the bot to the channel with /invite.",
}

# Below ERROR, Slack's libraries log full payloads, including message text.
sdk_log = logging.getLogger("channels.slack.library")
sdk_log.setLevel(logging.ERROR)


class SlackRejectionError(ChannelError):
    """Slack rejected the call with a permanent error code."""

    def __init__(self, method: str, code: str) -> None:
        if method == "apps.connections.open":
            hint = f"{APP_TOKEN_HINT} Socket Mode must be on."
        else:
            hint = BOT_TOKEN_HINT if code in _TOKEN_ERROR_CODES else _HINTS_BY_CODE.get(code, "")
        super().__init__(f"Slack rejected {method} ({code}). {hint}".strip())
        self.code = code
        self.is_token_error = code in _TOKEN_ERROR_CODES


class SlackWebApi:
    def __init__(self, settings: SlackSettings) -> None:
        self.settings = settings
        self._identity: BotIdentity | None = None
        self._rate_limited_until: dict[tuple[str, object], float] = {}

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS))

    @cached_property
    def client(self) -> AsyncWebClient:
        """The SDK client. It has no token, so that Bolt cannot make API calls with it."""
        client = AsyncWebClient(
            base_url=self.settings.api_url.rstrip("/") + "/",
            session=self.session,
            retry_handlers=[],  # The default handler posts a duplicate when a response is lost.
            logger=sdk_log,
        )
        if self.settings.is_loopback:
            client.proxy = None  # The SDK reads HTTPS_PROXY but ignores NO_PROXY.
        return client

    async def close(self) -> None:
        vars(self).pop("client", None)
        if session := vars(self).pop("session", None):
            await session.close()

    async def get_identity(self) -> BotIdentity:
        if self._identity is None:
            self._identity = await self.call_method("auth.test", BotIdentity)
        return self._identity

    async def fetch_granted_scopes(self) -> set[str] | None:
        """Return the bot token's scopes, or None if the response has no x-oauth-scopes header."""
        scopes_header = (await self._request_with_rate_limit("auth.test", {})).headers.get("x-oauth-scopes")
        return None if scopes_header is None else {scope.strip() for scope in scopes_header.split(",")}

    async def call_method[ResponseT: SlackPayload](
        self, method: str, response_model: type[ResponseT], **arguments: object
    ) -> ResponseT:
        """Call `method` and parse the result as `response_model`. Raise SlackRejectionError or RetryableError."""
        response = await self._request_with_rate_limit(
            method, {name: value for name, value in arguments.items() if value is not None}
        )
        try:
            return response_model.model_validate(response.data)
        except ValidationError:
            raise RetryableError(f"Cannot parse Slack's response to {method}.", in_doubt=True) from None

    async def iter_pages[PageT: SlackPage](
        self, method: str, page_model: type[PageT], *, wait_on_rate_limit: bool = False, **arguments: object
    ) -> AsyncIterator[PageT]:
        """Yield each page of `method`. If `wait_on_rate_limit`, sleep and resume after a rate limit."""
        cursor = None
        while cursor != "":
            try:
                page = await self.call_method(method, page_model, limit=PAGE_SIZE, cursor=cursor, **arguments)
            except RetryableError as error:
                if not wait_on_rate_limit or error.retry_after_seconds is None:
                    raise
                await asyncio.sleep(error.retry_after_seconds)
            else:
                cursor = page.response_metadata.next_cursor
                yield page

    async def _request_with_rate_limit(self, method: str, arguments: dict[str, object]) -> AsyncSlackResponse:
        # Slack rate limits chat.postMessage per channel, and other calls per method.
        rate_limit_key = (method, arguments.get("channel") if method == "chat.postMessage" else None)
        if (wait_seconds := self._rate_limited_until.get(rate_limit_key, 0) - time.monotonic()) > 0:
            raise RetryableError(f"Slack is rate limiting {method}.", retry_after_seconds=wait_seconds)
        self._rate_limited_until.pop(rate_limit_key, None)
        try:
            return await self._send_request(method, arguments)
        except SlackApiError as error:
            channel_error = _translate_error(method, error.response)
            if isinstance(channel_error, RetryableError) and channel_error.retry_after_seconds:
                self._rate_limited_until[rate_limit_key] = time.monotonic() + channel_error.retry_after_seconds
            raise channel_error from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise RetryableError(
                f"Cannot reach Slack at {self.settings.api_url} ({error}). "
                "Check the network and DESKHAND_SLACK_API_URL."
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            raise RetryableError(
                f"Slack did not respond to {method} ({type(error).__name__}).", in_doubt=True
            ) from None

    async def _send_request(self, method: str, arguments: dict[str, object]) -> AsyncSlackResponse:
        token = self.settings.app_token if method == "apps.connections.open" else self.settings.bot_token
        headers = {"Authorization": f"Bearer {token}"}
        if method.startswith(("chat.", "views.")):
            return await self.client.api_call(method, json=arguments, headers=headers)
        http_method = "GET" if method.startswith(("conversations.", "users.", "files.info")) else "POST"
        return await self.client.api_call(method, http_verb=http_method, params=arguments, headers=headers)


def _translate_error(method: str, response: object) -> ChannelError:
    if not isinstance(response, AsyncSlackResponse):
        return RetryableError(f"Cannot parse Slack's response to {method}.", in_doubt=True)
    code = response.data.get("error") if isinstance(response.data, dict) else None
    if response.status_code == 429 or code in _RATE_LIMIT_CODES:
        retry_after = str(response.headers.get("Retry-After", ""))
        delay_seconds = int(retry_after) if retry_after.isdecimal() else DEFAULT_RETRY_AFTER_SECONDS
        return RetryableError(f"Slack is rate limiting {method}.", retry_after_seconds=delay_seconds)
    if response.status_code >= 500 or code in _TRANSIENT_ERROR_CODES:
        return RetryableError(f"Slack failed on {method} ({code or response.status_code}).", in_doubt=True)
    if code is None:
        return RetryableError(
            f"The response to {method} (HTTP {response.status_code}) is not from Slack. Check DESKHAND_SLACK_API_URL.",
            in_doubt=True,
        )
    return SlackRejectionError(method, str(code))
