import pytest

from routing.errors import RoutingError
from routing.tools.errors import WriteOutcomeUnknownError
from tests.servers.models import build_completion, build_tool_calls
from tests.servers.tasks import open_task_session

QUESTION_RESPONSE = build_completion("What next?")


async def test_schema_is_derived_from_signature_and_docstring(tmp_path):
    tools_source = '''
    import datetime

    @tool
    async def list_slots(caller: Caller, day: datetime.date, limit: int = 3) -> list[str]:
        """List free slots.

        Args:
            day: Which day.
        """
        return [caller.identity, day.strftime("%A"), limit]
    '''
    async with open_task_session("", tmp_path, tools_source) as chat:
        await chat.send_message("Slots?", build_tool_calls(("list_slots", {"day": "2027-01-04"})), QUESTION_RESPONSE)
    assert chat.offered_tools["list_slots"]["description"] == "List free slots."
    assert chat.offered_tools["list_slots"]["parameters"]["properties"] == {
        "day": {"type": "string", "format": "date", "description": "Which day."},
        "limit": {"type": "integer", "default": 3},
    }
    assert chat.results == ['success\n["ada@example.com","Monday",3]']


async def test_reads_run_concurrently_and_preserve_call_ids(tmp_path):
    tools_source = '''
    import asyncio
    barrier = asyncio.Barrier(2)

    @tool(public=True, seconds=5)
    async def echo(word: str) -> str:
        """Echo."""
        await barrier.wait()
        return word
    '''
    response = build_tool_calls(("echo", {"word": "a"}), ("echo", {"word": "b"}))
    async with open_task_session("", tmp_path, tools_source) as chat:
        await chat.send_message("Echo.", response, QUESTION_RESPONSE)
    results = [(message["tool_call_id"], message["content"]) for message in chat.task_requests[-1]["messages"][-2:]]
    assert results == [(response["tool_calls"][0]["id"], "success\na"), (response["tool_calls"][1]["id"], "success\nb")]


async def test_long_results_are_truncated_and_state_is_bounded(tmp_path):
    tools_source = '''
    @tool(public=True)
    def dump() -> str:
        """Dump."""
        return "word " * 10_000
    '''
    async with open_task_session("", tmp_path, tools_source) as chat:
        for number in range(20):
            await chat.send_message(f"Again {number}.", build_tool_calls(("dump", {}), ("dump", {})), QUESTION_RESPONSE)
    assert len(chat.results[-1]) < 4100
    assert next(step for step in chat.execution_log.steps if step.kind == "tool").output == "word " * 10_000
    assert len(chat.state) < 55_000


async def test_tool_exception_is_only_logged_and_write_outcome_is_unknown(tmp_path):
    tools_source = '''
    @tool(public=True)
    def read_record() -> str:
        """Read."""
        raise KeyError("wei@example.com")

    @tool(public=True, writes=True)
    def write_record() -> str:
        """Write."""
        raise KeyError("half way")
    '''
    async with open_task_session("", tmp_path, tools_source) as chat:
        pending_outcome = await chat.send_message(
            "Go.", build_tool_calls(("read_record", {})), build_tool_calls(("write_record", {}))
        )
        assert "wei@" not in chat.prompt
        assert any("wei@" in step.output for step in chat.execution_log.steps)
        with pytest.raises(WriteOutcomeUnknownError, match="half way"):
            await chat.execute_write(pending_outcome.writes[0])


@pytest.mark.parametrize(
    ("tool_options", "id_count", "action"), [("", 2, "approval"), ("", 3, "handoff"), ("count=lambda: 9", 1, "handoff")]
)
async def test_write_exceeding_record_limit_hands_off(tmp_path, tool_options, id_count, action):
    tools_source = f'''
    @tool(public=True, writes=True, most_records=2, {tool_options})
    def close(ids: list[int]) -> int:
        """Close tickets."""
    '''
    async with open_task_session("", tmp_path, tools_source) as chat:
        assert (
            await chat.send_message("Go.", build_tool_calls(("close", {"ids": list(range(id_count))})))
        ).action == action


@pytest.mark.parametrize(("tool_options", "is_idempotent"), [("", True), ("check=lambda: None", False)])
async def test_write_with_check_hook_and_no_earlier_hook_is_not_idempotent(tmp_path, tool_options, is_idempotent):
    tools_source = f'''
    @tool(public=True, writes=True, {tool_options})
    def pay(key: IdempotencyKey) -> str:
        """Pay."""
        return key
    '''
    async with open_task_session("", tmp_path, tools_source) as chat:
        (write,) = (await chat.send_message("Go.", build_tool_calls(("pay", {})))).writes
        assert (write.is_idempotent, (await chat.execute_write(write)).content) == (is_idempotent, write.call_id)


@pytest.mark.parametrize(
    ("tools_source", "message"),
    [
        ("x = 1", "has no tools"),
        ("import not_installed", "ModuleNotFoundError"),
        ("@tool\ndef f() -> str: ...", "f needs a docstring"),
        ("@tool\ndef f(a) -> str: 'F.'", "'a' a named parameter with a type"),
        ("@tool(writes=True)\ndef f() -> None: 'F.'", "must return what it changed"),
        ("@tool(write=True)\ndef f() -> str: 'F.'", "write"),
        ("@tool(check=lambda b: b)\ndef f(a: int) -> str: 'F.'", "no parameter 'b'"),
        ("@tool(alternative='g')\ndef f() -> str: 'F.'", "alternative 'g' is not another tool"),
        ("@tool(label='{b}')\ndef f() -> str: 'F.'", "label uses {b}"),
        ("@tool\ndef remember() -> str: 'F.'", "already a tool 'remember'"),
    ],
)
async def test_invalid_tool_is_rejected_at_startup(tmp_path, tools_source, message):
    with pytest.raises(RoutingError, match=message):
        await open_task_session("", tmp_path, tools_source).__aenter__()
