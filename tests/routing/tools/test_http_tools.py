import asyncio
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from routing.errors import RoutingError
from routing.tools.errors import WriteOutcomeUnknownError
from tests.servers.models import build_completion, build_tool_calls
from tests.servers.tasks import open_task_session

CONFIG = """
[tools.track]
url = "${API}/parcels/{parcel}"
description = "Track a parcel."
headers = { Authorization = "Bearer ${API_TOKEN}" }
caller_argument = "email"
alternative = "track_archived"
parameters.parcel = {}

[tools.track_archived]
url = "${API}/archive"
description = "Track a parcel in the archive."
caller_argument = "email"
parameters.parcel = {}

[tools.delay]
url = "${API}/delays"
method = "PUT"
description = "Delay a parcel."
caller_argument = "email"
idempotency_header = "Idempotency-Key"
seconds = 0.5
parameters.days = { type = "integer", minimum = 1, maximum = 7 }
parameters.place = { enum = ["depot", "shop"], default = "depot" }
"""
TRACK_CALL = build_tool_calls(("track", {"parcel": "P1"}))
DELAY_CALL = build_tool_calls(("delay", {"days": 2}))
QUESTION_RESPONSE = build_completion("What next?")


class FakeParcelService:
    def __init__(self):
        self.requests, self.responses = [], []

    async def handle_request(self, request):
        self.requests.append((request, await request.text()))
        status, body = self.responses.pop(0)
        if status == "hang":
            await asyncio.Event().wait()
        if status == "drop":
            request.transport.close()
            return web.Response()
        return web.Response(status=status, text=body, headers={"Location": "/elsewhere"})


@pytest.fixture
async def service(monkeypatch):
    service, app = FakeParcelService(), web.Application()
    app.router.add_route("*", "/{path:.*}", service.handle_request)
    async with TestServer(app, host="127.0.0.1") as service.server:
        monkeypatch.setenv("API", str(service.server.make_url("")))
        monkeypatch.setenv("API_TOKEN", "t0ken")
        yield service


@pytest.fixture
async def chat(service, tmp_path):
    async with open_task_session(CONFIG, tmp_path) as chat:
        yield chat


async def test_request_includes_caller_identity_and_escaped_arguments(chat, service):
    service.responses = [(200, '{"at": "depot"}')]
    await chat.send_message("Where?", build_tool_calls(("track", {"parcel": "P 1/x?email=wei#"})), QUESTION_RESPONSE)
    ((request, _),) = service.requests
    assert request.match_info["path"] == "parcels/P 1/x?email=wei#"
    assert list(request.query.items()) == [("email", "ada@example.com")]
    assert request.headers["Authorization"] == "Bearer t0ken"
    assert chat.results == ['success\n{"at":"depot"}']


@pytest.mark.parametrize(
    "call",
    [
        ("track", {"parcel": ".."}),
        ("track", {"parcel": "P1", "email": "wei@example.com"}),
        ("delay", {"days": 8}),
        ("delay", {"days": "2"}),
        ("delay", '{"days": NaN}'),
        ("delay", {"days": 2, "place": "moon"}),
    ],
)
async def test_invalid_arguments_send_no_request(chat, service, call):
    assert (await chat.send_message("Go.", build_tool_calls(call))).action == "handoff"
    assert not service.requests


@pytest.mark.parametrize(
    ("statuses", "expected_log", "action"),
    [
        ([503, 200], ["track: error", "track: success"], "clarify"),
        ([503, 302, 200], ["track: error", "track: error", "track_archived: success"], "clarify"),
        ([503, 503, 503], ["track: error", "track: error", "track_archived: error"], "clarify"),
        ([404], ["track: empty"], "clarify"),
        ([403], ["track: error"], "handoff"),
        ([429], ["track: error"], "handoff"),
    ],
)
async def test_failed_read_is_retried_then_uses_alternative(chat, service, statuses, expected_log, action):
    service.responses = [(status, "text") for status in statuses]
    assert (await chat.send_message("Where?", TRACK_CALL, QUESTION_RESPONSE)).action == action
    assert chat.tool_log == expected_log


async def test_second_failure_across_turns_hands_off(chat, service):
    service.responses = [(503, "")] * 6
    await chat.send_message("Where?", TRACK_CALL, QUESTION_RESPONSE)
    assert (await chat.send_message("Try again.", TRACK_CALL, QUESTION_RESPONSE)).action == "handoff"


@pytest.mark.parametrize(
    ("response", "status"),
    [
        ((204, ""), "success"),
        ((200, '{"updated": 1, "errors": []}'), "success"),
        ((200, '{"updated": 0}'), "empty"),
        ((200, '{"ok": false}'), "error"),
        ((422, "no"), "error"),
    ],
)
async def test_write_sends_idempotency_key_and_status_follows_response(chat, service, response, status):
    service.responses = [response]
    (write,) = (await chat.send_message("Delay it.", DELAY_CALL)).writes
    assert (write.arguments, write.is_idempotent) == ('{"days": 2, "place": "depot"}', True)
    assert (await chat.execute_write(write)).status == status
    ((request, body),) = service.requests
    assert request.headers["Idempotency-Key"] == write.call_id
    assert json.loads(body) == {"days": 2, "place": "depot", "email": "ada@example.com"}


@pytest.mark.parametrize("status", ["hang", "drop", 502])
async def test_write_with_unknown_outcome_raises_without_retry(chat, service, status):
    service.responses = [(status, "")] * 2
    (write,) = (await chat.send_message("Delay it.", DELAY_CALL)).writes
    with pytest.raises(WriteOutcomeUnknownError):
        await chat.execute_write(write)
    assert len(service.requests) == 1


async def test_write_to_unreachable_server_returns_error(chat, service):
    (write,) = (await chat.send_message("Delay it.", DELAY_CALL)).writes
    await service.server.close()
    assert (await chat.execute_write(write)).status == "error"


async def test_missing_variable_error_names_variable(service, tmp_path, monkeypatch):
    monkeypatch.delenv("API_TOKEN")
    with pytest.raises(RoutingError, match=r"tools\.track\.headers\.Authorization needs the variable API_TOKEN"):
        await open_task_session(CONFIG, tmp_path).__aenter__()
