import asyncio
import json
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import uvicorn

from routing.errors import RoutingError
from routing.tools.errors import WriteOutcomeUnknownError
from tests.servers import notes_mcp
from tests.servers.models import build_completion, build_tool_calls
from tests.servers.tasks import open_task_session

STDIO_CONFIG = f"[mcp.notes]\ncommand = {json.dumps([sys.executable, notes_mcp.__file__])}"
TOOL_DECLARATIONS = """
tools.list_notes = { read_only = true, caller_argument = "owner" }
tools.add_note = { caller_argument = "owner" }
tools.delete_notes = { public = true }
"""
LIST_CALL = build_tool_calls(("list_notes", {}))
QUESTION_RESPONSE = build_completion("What next?")


def build_add_call(text):
    return build_tool_calls(("add_note", {"text": text}))


@asynccontextmanager
async def run_http_server(port=0):
    with socket.create_server(("127.0.0.1", port)) as listener:
        app = notes_mcp.create_notes_server().streamable_http_app()
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        server_task = asyncio.create_task(server.serve([listener]))
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            await server_task


def build_http_config(port):
    return f'[mcp.notes]\nurl = "http://127.0.0.1:{port}/mcp"'


async def assert_add_and_list_succeed(chat):
    pending_outcome = await chat.send_message(
        "Note: milk.", LIST_CALL, build_add_call("milk"), LIST_CALL, build_completion("Your one note is milk.")
    )
    assert chat.offered_tools["add_note"]["parameters"]["required"] == ["text"]
    assert "delete_notes" not in chat.offered_tools
    assert (await chat.approve_writes(pending_outcome)).text == "Done: Add note (text: milk).\n\nYour one note is milk."
    assert chat.results == ["empty\n[]", "success\nAdded", 'success\n["milk"]']


async def test_stdio_server_is_restarted_after_crash_during_write(tmp_path):
    async with open_task_session(STDIO_CONFIG + TOOL_DECLARATIONS, tmp_path) as chat:
        assert [hint.name for hint in chat.task_runner.list_tool_hints("default")] == ["list_notes", "add_note"]
        await assert_add_and_list_succeed(chat)
        pending_outcome = await chat.send_message("Note: crash.", build_add_call("crash"))
        with pytest.raises(WriteOutcomeUnknownError):
            await chat.execute_write(pending_outcome.writes[0])
        await chat.send_message("My notes?", LIST_CALL, QUESTION_RESPONSE)
        assert chat.tool_log[-2:] == ["add_note: unknown", "list_notes: empty"]


async def test_http_session_reconnects_after_server_restart(tmp_path):
    first_server = run_http_server()
    port = await first_server.__aenter__()
    async with open_task_session(build_http_config(port) + TOOL_DECLARATIONS, tmp_path) as chat:
        await assert_add_and_list_succeed(chat)
        await first_server.__aexit__(None, None, None)
        await chat.send_message("My notes?", LIST_CALL, QUESTION_RESPONSE)
        assert chat.tool_log[-2:] == ["list_notes: error"] * 2
        async with run_http_server(port):
            await chat.send_message("And now?", LIST_CALL, QUESTION_RESPONSE)
            assert chat.tool_log[-1] == "list_notes: empty"
            outcome = await chat.approve_writes(await chat.send_message("More.", build_add_call("one too many")))
            assert outcome.action == "handoff"
            assert "Quota exceeded" in outcome.reason


async def test_server_read_only_hint_is_ignored(tmp_path):
    async with run_http_server() as port:
        async with open_task_session(build_http_config(port) + '\n[roles.team]\nrecords = "all"', tmp_path) as chat:
            await chat.send_message("My notes?", QUESTION_RESPONSE)
            assert "list_notes" not in chat.offered_tools
            chat.update_caller(role="team", audience="team")
            outcome = await chat.send_message("Wei's notes?", build_tool_calls(("list_notes", {"owner": "wei"})))
            assert outcome.writes[0].needs_approval
        with pytest.raises(RoutingError, match=r"mcp\.notes\.tools\.lst: the server has only list_notes"):
            await open_task_session(build_http_config(port) + "\ntools.lst = {}", tmp_path).__aenter__()


async def test_startup_failure_names_server(tmp_path):
    with pytest.raises(RoutingError, match=r"mcp\.notes: .*Check its command"):
        await open_task_session(f'[mcp.notes]\ncommand = ["{tmp_path / "missing"}"]', tmp_path).__aenter__()


async def test_sdk_is_not_imported_without_configured_server():
    code = "import sys, routing.tasks.runner; sys.exit('mcp' in sys.modules)"
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", code, cwd=Path(__file__).parents[3])
    assert await process.wait() == 0
