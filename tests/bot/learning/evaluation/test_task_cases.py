import json
from pathlib import Path

from tests.servers.interpretations import select_tool
from tests.servers.models import build_completion, build_tool_calls

SHOP_DIRECTORY = Path(__file__).parents[4] / "examples/shop"


async def test_eval_runs_task_cases_with_configured_model(installation):
    def respond_with_order_lookup(request):
        if request["messages"][-1]["role"] == "tool":
            return build_completion("Your order #W1000002 has the status processed.")
        return build_tool_calls(("get_order_details", {"order_id": "#W1000002"}))

    installation.models.script_model("cheap", select_tool("get_order_details"))
    installation.models.script_model("strong", respond_with_order_lookup)

    exit_code, stdout, stderr = await installation.run_command(
        "eval",
        SHOP_DIRECTORY / "cases.jsonl",
        "--json",
        models=True,
        DESKHAND_CONFIG=str(SHOP_DIRECTORY / "deskhand.toml"),
    )

    results = {result["id"]: result for result in map(json.loads, stdout.splitlines())}
    assert [name for name, result in results.items() if not result["passed"]] == ["cancel"]
    assert "cancel_pending_order" in results["cancel"]["faults"][0]
    assert (exit_code, stderr) == (1, "3 of 4 cases pass.\n")
