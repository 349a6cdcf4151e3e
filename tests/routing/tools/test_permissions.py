import pytest

from routing.errors import RoutingError
from routing.request import Caller
from tests.servers.models import build_completion, build_tool_calls
from tests.servers.tasks import ADA, UNVERIFIED_CALLER, open_shop_session, open_task_session

TOOLS_SOURCE = '''
@tool(moves_money=True)
def refund(caller: Caller, amount: float, to: str = "card") -> str:
    """Refund."""

@tool(writes=True)
def note(caller: Caller, text: str = "", margin: int | None = None) -> str:
    """Note."""

@tool(bulk_export=True)
def export(caller: Caller) -> str:
    """Export."""

@tool
def get_any_order() -> str:
    """Look at anybody's order."""
    return "order"
'''
QUESTION_RESPONSE = build_completion("What next?")
SMALL_REFUND, LARGE_REFUND = ("refund", {"amount": 20}), ("refund", {"amount": 20.01})
UP_TO_20 = "when = { amount = { at_most = 20 } }"
OVER_20 = "when = { amount = { above = 20 } }"


def build_rule(tool, effect, extra_config=""):
    return f'[[permissions]]\ntools = ["{tool}"]\neffect = "{effect}"\n{extra_config}\n'


@pytest.fixture(autouse=True)
def shop_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DESKHAND_HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("config", "call", "effect"),
    [
        ("", ("note", {}), "ask"),
        ("", SMALL_REFUND, "deny"),
        ("", ("export", {}), "deny"),
        (build_rule("export", "ask"), ("export", {}), "ask"),
        (build_rule("*", "allow"), ("note", {}), "allow"),
        (build_rule("*", "allow"), SMALL_REFUND, "deny"),
        (build_rule("*", "allow", UP_TO_20) + build_rule("refund", "ask"), SMALL_REFUND, "ask"),
        (build_rule("*", "ask") + build_rule("note", "allow"), ("note", {}), "allow"),
        (build_rule("refund", "ask") + build_rule("refund", "allow", UP_TO_20), SMALL_REFUND, "allow"),
        (build_rule("refund", "ask") + build_rule("refund", "allow", UP_TO_20), LARGE_REFUND, "ask"),
        (build_rule("refund", "allow") + build_rule("refund", "ask", OVER_20), LARGE_REFUND, "ask"),
        (build_rule("refund", "allow", UP_TO_20), LARGE_REFUND, "deny"),
        (build_rule("refund", "allow") + build_rule("*", "deny", OVER_20), LARGE_REFUND, "deny"),
        (build_rule("refund", "allow") + build_rule("*", "deny", 'when.to.one_of = ["CARD"]'), SMALL_REFUND, "deny"),
        (build_rule("refund", "allow", 'roles = ["team"]'), SMALL_REFUND, "deny"),
        ('[assistants.default]\nmode = "read-only"', ("note", {}), "deny"),
        ('[assistants.default]\ntools = ["refund"]', ("note", {}), "deny"),
        ('[roles.customer]\nmode = "read-only"', ("note", {}), "deny"),
        ("[roles.customer]\ntools = []", ("note", {}), "deny"),
        ('[roles.customer]\nhidden_fields = ["margin"]', ("note", {"margin": 1}), "deny"),
        ('[roles.customer]\nhidden_fields = ["margin"]', ("note", {}), "ask"),
    ],
)
async def test_rules_determine_permission_effect(tmp_path, config, call, effect):
    async with open_task_session(config, tmp_path, TOOLS_SOURCE) as chat:
        outcome = await chat.send_message("Go.", build_tool_calls(call))
    actual = [write.needs_approval for write in outcome.writes] or outcome.action
    assert actual == {"allow": [False], "ask": [True], "deny": "handoff"}[effect]
    assert len(chat.task_requests) == 1


@pytest.mark.parametrize(
    ("caller", "is_offered"),
    [
        (ADA, False),
        (Caller("team", "team", "U1"), False),
        (Caller("lead", "team", "U1"), True),
        (Caller("lead", "public", "U1"), False),
        (Caller("lead", "team"), False),
    ],
)
async def test_unscoped_tool_requires_all_records_role(tmp_path, caller, is_offered):
    async with open_task_session('[roles.lead]\nrecords = "all"', tmp_path, TOOLS_SOURCE) as chat:
        chat.caller = caller
        await chat.send_message("Go.", build_tool_calls(("get_any_order", {})), QUESTION_RESPONSE)
    assert ("get_any_order" in chat.offered_tools, "get_any_order: success" in chat.tool_log) == (
        is_offered,
        is_offered,
    )


@pytest.mark.parametrize("caller", [ADA, Caller("team", "team", "U1")])
async def test_other_owners_record_is_reported_as_missing(caller):
    other_owner_call, missing_order_call = (
        ("get_order_details", {"order_id": order}) for order in ("#W1000005", "#W9")
    )
    async with open_shop_session() as shop:
        shop.caller = caller
        await shop.send_message("Look.", build_tool_calls(other_owner_call, missing_order_call), QUESTION_RESPONSE)
    assert shop.results == ["error\nNo such record was found for this account."] * 2


async def test_unverified_caller_can_use_only_public_tools():
    name = {"first_name": "Ada", "last_name": "Okafor", "zip": "97205"}
    async with open_shop_session() as shop:
        shop.caller = UNVERIFIED_CALLER
        outcome = await shop.send_message(
            "I am Ada.",
            build_tool_calls(("list_all_product_types", {})),
            build_tool_calls(("find_user_id_by_name_zip", name)),
        )
    assert (outcome.action, outcome.needs_identity) == ("handoff", True)
    assert shop.tool_log == ["list_all_product_types: success", "find_user_id_by_name_zip: error"]


async def test_hidden_fields_are_removed_and_caller_change_evicts_results():
    async with open_shop_session() as shop:
        shop.caller = Caller("warehouse", "team", "kim@warehouse.shop.example")
        await shop.send_message(
            "Look.", build_tool_calls(("get_order_details", {"order_id": "#W1000005"})), QUESTION_RESPONSE
        )
        assert "Quarry Street" in shop.prompt
        assert "paypal_601" not in shop.prompt + shop.state
        state = shop.state
        for change in ({"role": "team"}, {"role": "warehouse", "audience": "public"}):
            shop.update_caller(**change)
            shop.state = state
            await shop.send_message("Again.", QUESTION_RESPONSE)
            assert "Quarry Street" not in shop.prompt


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (build_rule("refnd", "deny"), r"permissions\.0\.tools: no tool is called 'refnd'"),
        (build_rule("refund", "deny", "when.amont.above = 1"), r"permissions\.0\.when: refund does not take amont"),
    ],
)
async def test_rule_with_unknown_name_is_rejected(tmp_path, config, message):
    with pytest.raises(RoutingError, match=message):
        await open_task_session(config, tmp_path, TOOLS_SOURCE).__aenter__()
