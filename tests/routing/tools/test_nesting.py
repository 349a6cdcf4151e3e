"""Deeply nested JSON in a tool's result."""

import pytest

from knowledge.nesting import MAX_NESTING_LEVELS
from routing.tools.parameters import parse_json
from tests.servers.models import build_completion, build_tool_calls
from tests.servers.tasks import open_task_session

TOOLS_SOURCE = '''
@tool(public=True)
def get_report(depth: int) -> str:
    """Get a report."""
    return "[" * depth + '\\n{"margin": "secret"},\\n{"status": "shipped"}\\n' + "]" * depth
'''


def test_parse_json_rejects_nesting_above_limit():
    text = "[" * MAX_NESTING_LEVELS + "]" * MAX_NESTING_LEVELS

    assert str(parse_json(text)) == text
    with pytest.raises(ValueError, match="nested too deeply"):
        parse_json(f"[{text}]")


@pytest.mark.parametrize("depth", [1, MAX_NESTING_LEVELS, 2000])
async def test_hidden_fields_are_removed_at_any_depth(tmp_path, depth):
    async with open_task_session('[roles.customer]\nhidden_fields = ["margin"]', tmp_path, TOOLS_SOURCE) as chat:
        await chat.send_message(
            "Show the report.",
            build_tool_calls(("get_report", {"depth": depth})),
            build_completion("Is there anything else?"),
        )

    [result] = chat.results
    assert "shipped" in result
    assert "secret" not in result
