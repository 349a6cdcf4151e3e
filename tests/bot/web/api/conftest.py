import json
import re
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
import pytest

from bot.auth import accounts, api_tokens
from bot.config.api_scopes import ApiScope
from bot.server import create_web_app, serve_http
from tests.bot.installation import ALEX
from tests.bot.pipeline.test_tool_tasks import booking_config  # noqa: F401


class ApiClient:
    def __init__(self, session, secret=None):
        self.session = session
        self.headers = {"Authorization": f"Bearer {secret}"} if secret else {}

    async def send_request(self, method, path, body=None, headers=None, **options):
        headers = self.headers | (headers or {})
        async with self.session.request(method, path, json=body, headers=headers, **options) as response:
            response.page = await response.text()
        response.body = (
            json.loads(response.page) if response.content_type == "application/json" and response.page else None
        )
        return response

    async def request_json(self, method, path, body=None, **options):
        response = await self.send_request(method, path, body, **options)
        assert response.ok, response.page
        return response.body

    async def request_error(self, method, path, body=None, **options):
        """Return the error response's status followed by the names of its invalid fields."""
        response = await self.send_request(method, path, body, **options)
        assert response.body["error"], response.page
        return response.status, *(field_error["field"] for field_error in response.body["fields"])

    async def start_conversation(self, text, **fields):
        """Start a conversation and return its path."""
        transcript = await self.request_json("POST", "/api/conversations", {"text": text, **fields})
        return f"/api/conversations/{transcript['id']}"

    @asynccontextmanager
    async def open_stream(self, path, last_event_id=0, follow=False):
        headers = self.headers | {"Last-Event-ID": str(last_event_id)}
        async with self.session.get(f"{path}/events?follow={follow}", headers=headers) as response:
            assert response.content_type == "text/event-stream", await response.text()
            yield _parse_events(response)

    async def read_events(self, path, last_event_id=0):
        async with self.open_stream(path, last_event_id) as events:
            return [event async for event in events]

    async def wait_for_replies(self, path):
        """Wait until the status is no longer `working`, and return it with the reply texts."""
        events = await self.read_events(path)
        return events[-1]["status"], [event["text"] for event in events if event["event"] == "reply"]


async def _parse_events(response):
    while block := (await response.content.readuntil(b"\n\n")).decode():
        if fields := dict(re.findall(r"^(\w+): (.*)$", block, re.M)):
            yield json.loads(fields.pop("data")) | fields


class ApiHarness:
    def __init__(self, installation, stack):
        self.installation, self._stack = installation, stack

    async def start_server(self, config="", **options):
        await self.installation.start_service(config, **({"slack": False, "email": False} | options))
        await self.serve_http()

    async def serve_http(self):
        self.url = await self._stack.enter_async_context(
            serve_http(create_web_app(self.installation.service), "127.0.0.1", 0)
        )
        await self.connect_to_server(self.url)

    async def connect_to_server(self, url):
        session = aiohttp.ClientSession(url, timeout=aiohttp.ClientTimeout(60))
        self.anonymous_client = ApiClient(await self._stack.enter_async_context(session))

    def create_client(self, name="widget", *scopes, **options):
        with self.installation.database.open_write_session() as session:
            scopes = [ApiScope(scope) for scope in scopes or ["conversations"]]
            return self.create_client_with_secret(
                api_tokens.create_token(session, name, ALEX, scopes=scopes, **options)[1]
            )

    def create_user_client(self, name, account_role, *scopes):
        with self.installation.database.open_write_session() as session:
            accounts.create_account(session, name, account_role, "no password", ALEX)
        return self.create_client(name, *scopes, account=name)

    def create_client_with_secret(self, secret):
        return ApiClient(self.anonymous_client.session, secret)


@pytest.fixture
async def api(installation):
    async with AsyncExitStack() as stack:
        yield ApiHarness(installation, stack)
