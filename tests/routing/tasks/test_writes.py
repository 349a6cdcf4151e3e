import json
from dataclasses import replace

import pytest

from routing.decision import Decision, WriteResult
from routing.errors import ModelError
from routing.phrases import PhraseRenderer
from routing.request import Caller
from routing.tasks.cases import TaskCase, find_case_failures
from tests.servers.models import build_completion, build_tool_calls
from tests.servers.tasks import SHOP_DIRECTORY, UNVERIFIED_CALLER, open_shop_session

READ_CALL = ("get_order_details", {"order_id": "#W1000001"})
CANCEL_CALL = ("cancel_pending_order", {"order_id": "#W1000001", "reason": "no longer needed"})
RETURN_CALL = (
    "return_delivered_order_items",
    {"order_id": "#W1000003", "item_ids": ["7201"], "payment_method_id": "gift_card_502"},
)
QUESTION_RESPONSE = build_completion("What next?")


async def read_record(chat, call=READ_CALL):
    await chat.send_message("Look again.", build_tool_calls(call), QUESTION_RESPONSE)
    return json.loads(chat.results[-1].removeprefix("success\n"))


async def test_write_runs_after_approval_and_is_reported(shop):
    script = (
        build_tool_calls(READ_CALL),
        build_tool_calls(CANCEL_CALL, content="It is pending."),
        build_completion("I have cancelled #W1000001."),
    )
    pending_outcome = await shop.send_message("Cancel #W1000001.", *script)
    (write,) = pending_outcome.writes
    assert (pending_outcome.action, write.needs_approval, write.reason) == ("approval", True, "It is pending.")
    assert write.plan == 'Cancel order #W1000001\norder_id: "#W1000001"\nreason: "no longer needed"'
    assert '"status":"pending"' in write.evidence
    assert pending_outcome.text.endswith("- Cancel order #W1000001")
    assert shop.tool_log == ["get_order_details: success"]

    final_outcome = await shop.approve_writes(pending_outcome)
    assert (final_outcome.action, final_outcome.text) == (
        "answer",
        "Done: Cancel order #W1000001.\n\nI have cancelled #W1000001.",
    )
    roles = [message["role"] for message in shop.task_requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "tool"]
    assert "Done" not in (await shop.send_message("Hm.", QUESTION_RESPONSE)).text


async def test_task_and_changes_survive_restart_without_modifying_seed_data(shop):
    original_bytes = (SHOP_DIRECTORY / "db.json").read_bytes()
    pending_outcome = await shop.send_message("Cancel it.", build_tool_calls(CANCEL_CALL))
    first_result = await shop.execute_write(pending_outcome.writes[0])
    async with open_shop_session() as restarted_chat:
        restarted_chat.state = shop.state
        restarted_chat.script_responses(QUESTION_RESPONSE)
        assert await restarted_chat.execute_write(pending_outcome.writes[0]) == first_result
        assert (await restarted_chat.resume_task([first_result])).text.startswith("Done")
        order = await read_record(restarted_chat)
    assert [payment["transaction_type"] for payment in order["payment_history"]] == ["payment", "refund"]
    assert (SHOP_DIRECTORY / "db.json").read_bytes() == original_bytes


async def test_rejected_write_changes_nothing(shop):
    pending_outcome = await shop.send_message(
        "Cancel it.",
        build_tool_calls(CANCEL_CALL),
        build_tool_calls(CANCEL_CALL),
        build_completion("That order is history, my friend."),
    )
    outcome = await shop.reject_writes(pending_outcome, note="Known fraudster")
    assert outcome.text == "This was not approved, so it was not done: Cancel order #W1000001."
    assert not outcome.writes
    assert "fraudster" not in shop.prompt + shop.state
    assert (await read_record(shop))["status"] == "pending"


async def test_withdrawal_is_reported_in_requester_language(shop):
    pending_outcome = await shop.send_message("帮我取消订单", build_tool_calls(CANCEL_CALL))
    assert pending_outcome.text.startswith("以下操作")
    shop.state = shop.task_runner.apply_write_results(
        shop.state, [WriteResult(pending_outcome.writes[0].call_id, "withdrawn", "")]
    )
    assert shop.task_runner.report_write_results(shop.state, PhraseRenderer())[0].startswith("您在执行前再次来信")
    outcome = await shop.send_message("还是不要取消了", build_completion("好的，订单没有取消。"))
    assert outcome.action == "answer"
    assert outcome.text.startswith("您在执行前再次来信")


async def test_withdrawn_request_in_english_is_answered(shop):
    pending_outcome = await shop.send_message("Cancel #W1000001.", build_tool_calls(CANCEL_CALL))
    shop.state = shop.task_runner.apply_write_results(
        shop.state, [WriteResult(pending_outcome.writes[0].call_id, "withdrawn", "")]
    )
    outcome = await shop.send_message("Never mind.", build_completion("No problem, I'll leave everything as it is."))
    assert outcome.action == "answer"


async def test_writes_are_decided_independently(shop):
    pending_outcome = await shop.send_message(
        "Cancel one, return the other.", build_tool_calls(CANCEL_CALL, RETURN_CALL), build_completion("Both are done.")
    )
    cancel_write, return_write = pending_outcome.writes
    first_outcome = await shop.resume_task([await shop.execute_write(return_write)])
    assert (first_outcome.action, first_outcome.writes) == ("approval", ())
    assert first_outcome.text == "Done: Request a return of items 7201 from order #W1000003."
    last_outcome = await shop.resume_task([WriteResult(cancel_write.call_id, "rejected", "")])
    assert last_outcome.text == "This was not approved, so it was not done: Cancel order #W1000001."


async def test_write_result_is_reported_after_model_failure(shop):
    outcome = await shop.approve_writes(await shop.send_message("Cancel it.", build_tool_calls(CANCEL_CALL), 400))
    assert (outcome.action, outcome.text) == ("handoff", "Done: Cancel order #W1000001.")
    with pytest.raises(ModelError):
        await shop.send_message("Hello?")


async def test_unsettled_write_is_reported_as_unknown(shop):
    await shop.send_message("Cancel it.", build_tool_calls(CANCEL_CALL))
    assert (await shop.send_message("Well?", QUESTION_RESPONSE)).text.startswith(
        "I cannot confirm whether this was done"
    )


async def test_preconditions_are_rechecked_at_execution(shop):
    payment_call = ("modify_pending_order_payment", {"order_id": "#W1000001", "payment_method_id": "gift_card_502"})
    outcome = await shop.approve_writes(
        await shop.send_message("Do both.", build_tool_calls(CANCEL_CALL, payment_call), build_completion("All done."))
    )
    assert outcome.text.endswith("This needs a pending order, and #W1000001 is already cancelled.")
    user = await read_record(shop, ("get_user_details", {"user_id": "ada_okafor"}))
    assert user["payment_methods"]["gift_card_502"]["balance"] == 50


@pytest.mark.parametrize(
    "caller", [UNVERIFIED_CALLER, Caller("customer", "public", "wei@example.com"), Caller("gone", "team")]
)
async def test_permission_is_rechecked_at_execution(shop, caller):
    pending_outcome = await shop.send_message("Cancel it.", build_tool_calls(CANCEL_CALL))
    request = replace(shop.build_request(), caller=caller)
    assert (
        await shop.task_runner.execute_write(pending_outcome.writes[0], request, "key", shop.execution_log)
    ).status == "error"


async def test_unapproved_write_fails_if_approval_is_now_required(shop):
    pending_outcome = await shop.send_message("Cancel it.", build_tool_calls(CANCEL_CALL))
    outcome = await shop.resume_task(
        [await shop.execute_write(replace(pending_outcome.writes[0], needs_approval=False))]
    )
    assert (outcome.action, outcome.text) == ("handoff", "This could not be done: Cancel order #W1000001.")


@pytest.mark.parametrize(
    ("tool", "arguments", "refusal"),
    [
        (CANCEL_CALL[0], CANCEL_CALL[1] | {"order_id": "#W1000002"}, "needs a pending order"),
        (RETURN_CALL[0], RETURN_CALL[1] | {"item_ids": ["7201", "7201"]}, "not that many"),
        (RETURN_CALL[0], RETURN_CALL[1] | {"payment_method_id": "paypal_503"}, "original payment method"),
        (RETURN_CALL[0], RETURN_CALL[1] | {"payment_method_id": "paypal_601"}, "not on the account"),
        ("exchange_delivered_order_items", RETURN_CALL[1] | {"new_item_ids": ["7302"]}, "not an available variant"),
    ],
)
async def test_failed_precondition_skips_approval_and_task_continues(shop, tool, arguments, refusal):
    assert (
        await shop.send_message("Do it.", build_tool_calls((tool, arguments)), QUESTION_RESPONSE)
    ).action == "clarify"
    assert refusal in shop.results[-1]
    assert (await shop.send_message("Then return the kettle.", build_tool_calls(RETURN_CALL))).action == "approval"


async def test_item_change_charges_difference_and_locks_order(shop):
    change = {"order_id": "#W1000001", "item_ids": ["7101"], "new_item_ids": ["7102"]}
    call = ("modify_pending_order_items", change | {"payment_method_id": "gift_card_502"})
    await shop.approve_writes(await shop.send_message("Black, please.", build_tool_calls(call), QUESTION_RESPONSE))
    user = await read_record(shop, ("get_user_details", {"user_id": "ada_okafor"}))
    assert user["payment_methods"]["gift_card_502"]["balance"] == 46.5
    assert not (await shop.send_message("Cancel it.", build_tool_calls(CANCEL_CALL), QUESTION_RESPONSE)).writes


async def test_write_batched_with_reads_is_deferred(shop):
    outcome = await shop.send_message("Cancel it.", build_tool_calls(READ_CALL, CANCEL_CALL), QUESTION_RESPONSE)
    assert not outcome.writes
    assert shop.results[1].startswith("empty\nNot run")


async def test_argument_markup_is_escaped_in_pending_notice(shop):
    address = dict.fromkeys(["address2", "city", "state", "country", "zip"], "x") | {"address1": "[a](b)\n<!here>"}
    pending_outcome = await shop.send_message(
        "Move it.", build_tool_calls(("modify_pending_order_address", READ_CALL[1] | address))
    )
    assert r"\[a\](b) \<!here\>" in pending_outcome.text


async def test_task_cases_are_scored(shop):
    outcome = await shop.send_message("Cancel it.", build_tool_calls(READ_CALL), build_tool_calls(CANCEL_CALL))
    decision = Decision("task", outcome, 0, (), tuple(shop.execution_log.steps))

    def find_failures(**fields):
        return find_case_failures(TaskCase(id="1", text="Cancel it.", **fields), decision)

    cancel_call = {"name": CANCEL_CALL[0], "arguments": READ_CALL[1]}
    assert (
        find_failures(
            expect_calls=[cancel_call, {"name": READ_CALL[0], "arguments": READ_CALL[1]}], expect_action="approval"
        )
        == []
    )
    assert find_failures(expect_calls=[cancel_call, {"name": "get_user_details"}]) == [
        "Expected a call to get_user_details."
    ]
    assert find_failures(expect_calls=[cancel_call], forbid_calls=[READ_CALL[0]]) == [
        "Called get_order_details, which is forbidden."
    ]
    write_failure, action_failure = find_failures(expect_calls=[], expect_action="answer")
    assert write_failure.startswith("Did not expect the write cancel_pending_order")
    assert action_failure.startswith("Expected answer, got approval")
