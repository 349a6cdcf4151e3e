import asyncio
from base64 import b64encode

from bot.auth import api_tokens
from bot.conversations import pause
from bot.db.models.approvals import ToolApproval
from bot.db.models.conversations import Conversation
from bot.db.models.inbox import InboundEvent, InboundFile
from bot.db.models.runs import Run
from tests.bot.installation import (
    ALEX,
    HANDOFF_NOTICE,
    HOURS_ANSWER,
    HOURS_QUESTION,
    PASSWORD_ANSWER,
    PASSWORD_QUESTION,
    TENT_ANSWER,
    TENT_QUESTION,
    UNANSWERABLE_QUESTION,
    WIFI_ANSWER,
    WIFI_QUESTION,
    block_cheap_model,
    wait_until,
)
from tests.bot.pipeline.test_tool_tasks import (
    ADA,
    CANCEL_CALL,
    CLOSING_RESPONSE,
    LOOKUP_CALL,
    ORDER_QUESTION,
    SHOP_ENVIRONMENT,
    STATUS_RESPONSE,
    read_call_log,
    wait_until_settled,
)
from tests.servers.interpretations import build_interpretation, select_source, select_tool
from tests.servers.models import build_tool_calls

ALLOW_WRITES_CONFIG = '[[permissions]]\ntools = ["*_booking"]\neffect = "allow"'


async def test_conversation_supports_start_stream_continue_and_read(api, installation):
    await api.start_server()
    client = api.create_client()

    path = await client.start_conversation(PASSWORD_QUESTION)
    *_, reply, last_event = await client.read_events(path)
    assert (reply["id"], reply["author"], last_event["status"]) == ("1", "bot", "idle")
    assert PASSWORD_ANSWER in reply["text"]

    attachment = {"name": "note.txt", "content": b64encode(b"Sent from the bus.").decode()}
    await client.request_json("POST", f"{path}/messages", {"text": HOURS_QUESTION, "attachments": [attachment]})
    [resumed_event] = [event for event in await client.read_events(path, last_event_id=1) if event["event"] == "reply"]
    assert (resumed_event["id"], HOURS_ANSWER in resumed_event["text"]) == ("2", True)

    messages = (await client.request_json("GET", path))["messages"]
    assert [message["author"] for message in messages] == ["asker", "bot", "asker", "bot"]
    assert messages[2]["attachments"] == ["note.txt"]
    assert [file.content for file in installation.list_rows(InboundFile)] == [b"Sent from the bus."]

    await client.request_json("POST", f"{path}/feedback", {"reply": 2, "action": "helpful"})
    await installation.wait_until_idle()
    assert [run.feedback for run in installation.list_rows(Run)] == [None, "helpful"]
    assert await client.request_error("POST", f"{path}/feedback", {"reply": 3, "action": "helpful"}) == (404, "reply")


async def test_repeated_idempotency_key_stores_one_message(api, installation):
    await api.start_server()
    client, other_client, headers = api.create_client(), api.create_client("other"), {"Idempotency-Key": "k1"}

    async def post_three_times(path, text):
        responses = await asyncio.gather(
            *(client.request_json("POST", path, {"text": text}, headers=headers) for _ in range(3))
        )
        assert await client.request_error("POST", path, {"text": "Another"}, headers=headers) == (
            409,
            "Idempotency-Key",
        )
        [thread_id] = {response["id"] for response in responses}
        return thread_id

    thread_id = await post_three_times("/api/conversations", PASSWORD_QUESTION)
    await post_three_times(f"/api/conversations/{thread_id}/messages", HOURS_QUESTION)
    await installation.wait_until_idle()
    await post_three_times("/api/conversations", PASSWORD_QUESTION)

    assert len(installation.list_rows(InboundEvent)) == 2
    assert (
        await other_client.request_json("POST", "/api/conversations", {"text": PASSWORD_QUESTION}, headers=headers)
    )["id"] != thread_id


async def test_token_is_limited_to_its_role_and_conversations(api):
    await api.start_server("[web]\nform = true")
    client, team_client = api.create_client(), api.create_client("intranet", role="team")

    team_path, customer_path = (
        await team_client.start_conversation(WIFI_QUESTION),
        await client.start_conversation(WIFI_QUESTION),
    )

    assert WIFI_ANSWER in str(await team_client.wait_for_replies(team_path))
    assert WIFI_ANSWER not in str(await client.wait_for_replies(customer_path))
    for method, suffix in (("GET", ""), ("GET", "/events"), ("POST", "/messages"), ("POST", "/stop"), ("DELETE", "")):
        assert await client.request_error(method, team_path + suffix, {"text": "Hello"}) == (404, "id")
    assert (await client.send_request("GET", f"/contact/{team_path.rpartition('/')[2]}")).status == 404


async def test_customer_records_require_vouch_scope(api, installation):
    installation.models.script_model("cheap", select_tool("get_order_details"))
    installation.models.script_model(
        "strong", lambda request: STATUS_RESPONSE if "processed" in str(request["messages"][-1]) else LOOKUP_CALL
    )
    await api.start_server(models=True, **SHOP_ENVIRONMENT)
    client, vouching_client = api.create_client(), api.create_client("backend", "conversations", "vouch")
    verified_requester = {"id": ADA, "verified": True}

    assert await client.request_error(
        "POST", "/api/conversations", {"text": ORDER_QUESTION, "asker": verified_requester}
    ) == (
        403,
        "asker.verified",
    )
    status, [reply] = await client.wait_for_replies(await client.start_conversation(ORDER_QUESTION, asker={"id": ADA}))
    assert (status, "processed" in reply) == ("with_team", False)
    assert "processed" in str(
        await vouching_client.wait_for_replies(
            await vouching_client.start_conversation(ORDER_QUESTION, asker=verified_requester)
        )
    )


async def test_stream_includes_agent_reply_and_excludes_private_note(api, installation):
    await api.start_server(slack=True)
    client, slack = api.create_client(), installation.slack
    path = await client.start_conversation(UNANSWERABLE_QUESTION, asker={"id": "Ada@Example.org", "name": "Ada"})
    status, [notice] = await client.wait_for_replies(path)
    await installation.wait_until_idle()
    [card] = installation.list_cards()
    assert (status, HANDOFF_NOTICE in notice) == ("with_team", True)
    assert "by the API, not verified" in card.text
    assert (installation.list_handoffs()[0]["channel"], installation.list_handoffs()[0]["asker"]) == (
        "web",
        "ada@example.org",
    )

    async with client.open_stream(path, last_event_id=1, follow=True) as events:
        assert (await anext(events))["status"] == "with_team"
        await slack.post_message(slack.agent, slack.handoffs, "The margin is thin.", thread_ts=card.ts)
        await slack.submit_dialog(await slack.open_dialog(slack.agent, card, "Reply"), "Scouts get a tenth off.")
        reply = await anext(event async for event in events if event["event"] == "reply")
        assert (reply["id"], reply["author"], reply["text"]) == ("2", "agent", "Scouts get a tenth off.")

        await wait_until(
            lambda: any(inbound_event.purpose == "note" for inbound_event in installation.list_rows(InboundEvent))
        )
        await installation.wait_until_idle()
        assert "margin" not in str(await client.request_json("GET", path))

        await installation.run_transaction(api_tokens.revoke_token, "widget", ALEX)
        await installation.run_transaction(
            installation.service.handoff_actions.add_agent_reply,
            1,
            create_slack_agent(installation),
            "And free delivery.",
        )
        assert [event async for event in events if event["event"] == "reply"] == []


def create_slack_agent(installation):
    return ALEX.model_copy(update={"id": installation.slack.agent.id})


async def test_unverified_drafted_and_paused_replies_are_hidden(api, installation):
    installation.models.script_model(
        "cheap", build_interpretation(select_source("tent-care.md", "Boil it at 95 degrees.", ["Boil it"]))
    )
    await api.start_server('[drafts]\nchannels = ["web"]', models=True)
    client = api.create_client()
    draft_path = await client.start_conversation(PASSWORD_QUESTION)
    assert await client.wait_for_replies(draft_path) == ("with_team", [])
    await installation.run_transaction(installation.service.drafts.send_draft, 1, ALEX)
    assert PASSWORD_ANSWER in str(await client.wait_for_replies(draft_path))

    await installation.stop_service()
    await api.start_server(models=True)
    client = api.create_client("second")
    assert "95 degrees" not in str(await client.wait_for_replies(await client.start_conversation(TENT_QUESTION)))
    assert installation.models.requests

    await installation.run_transaction(pause.pause_sending, ALEX)
    paused_path = await client.start_conversation(HOURS_QUESTION)
    await wait_until(lambda: len(installation.list_rows(Run)) == 3)
    assert await client.wait_for_replies(paused_path) == ("with_team", [])


async def test_stream_receives_replies_from_another_process(api, installation):
    await api.start_server()
    client = api.create_client()
    path = await client.start_conversation(PASSWORD_QUESTION)
    await installation.wait_until_idle()
    await installation.stop_service()  # only the HTTP server keeps running in this process

    async with client.open_stream(path, last_event_id=1, follow=True) as events:
        assert (await anext(events))["status"] == "idle"
        await api.connect_to_server((await installation.spawn_server(slack=False, email=False)).url)
        await api.anonymous_client.request_json(
            "POST", f"{path}/messages", {"text": HOURS_QUESTION}, headers=client.headers
        )

        assert HOURS_ANSWER in await anext(event["text"] async for event in events if event["event"] == "reply")


async def test_stop_cancels_run_and_next_message_is_answered(api, installation):
    release_model = block_cheap_model(installation)
    await api.start_server(models=True)
    client = api.create_client()
    path = await client.start_conversation(TENT_QUESTION)
    await wait_until(lambda: installation.models.requests)

    assert (await client.request_json("POST", f"{path}/stop"))["status"] == "idle"
    await client.request_json("POST", f"{path}/messages", {"text": PASSWORD_QUESTION})

    status, [reply] = await client.wait_for_replies(path)  # the model call is still blocked
    release_model.set()
    assert (status, PASSWORD_ANSWER in reply, TENT_ANSWER in reply) == ("idle", True, False)
    assert installation.list_handoffs() == []


async def test_stop_withdraws_pending_approval(api, installation, booking_config):
    installation.models.script_model("strong", CANCEL_CALL)
    await api.start_server(booking_config, models=True)
    client = api.create_client()
    path = await client.start_conversation("Cancel my booking 7")
    assert (await client.wait_for_replies(path))[0] == "awaiting_approval"

    assert (await client.request_json("POST", f"{path}/stop"))["status"] == "idle"

    assert ([approval.state for approval in installation.list_rows(ToolApproval)], read_call_log(installation)) == (
        ["withdrawn"],
        [],
    )


async def test_stop_finishes_running_write_and_withdraws_remaining_writes(api, installation, booking_config):
    cancel_calls = build_tool_calls(*(("cancel_booking", {"booking": number}) for number in (7, 8)))
    installation.models.script_model(
        "strong", cancel_calls, build_tool_calls(("cancel_booking", {"booking": 9})), CLOSING_RESPONSE
    )
    (installation.home / "hang").touch()
    await api.start_server(booking_config + ALLOW_WRITES_CONFIG, models=True)
    client = api.create_client()
    path = await client.start_conversation("Please cancel bookings 7 and 8")
    await wait_until(lambda: read_call_log(installation))

    await client.request_json("POST", f"{path}/stop")
    (installation.home / "hang").unlink()
    await wait_until_settled(installation)

    assert await client.wait_for_replies(path) == ("idle", [])
    assert ([approval.state for approval in installation.list_rows(ToolApproval)], read_call_log(installation)) == (
        ["done", "withdrawn"],
        ["7"],
    )


async def test_delete_cancels_run_and_id_is_not_reused(api, installation, caplog):
    release_model = block_cheap_model(installation)
    await api.start_server(models=True)
    client = api.create_client()
    path = await client.start_conversation(TENT_QUESTION)
    await wait_until(lambda: installation.models.requests)

    async with client.open_stream(path, follow=True) as events:
        assert (await anext(events))["status"] == "working"
        assert (await client.send_request("DELETE", path)).status == 204
        next_path = await client.start_conversation(PASSWORD_QUESTION)
        release_model.set()
        assert [event async for event in events] == []

    assert PASSWORD_ANSWER in str(await client.wait_for_replies(next_path))
    assert await client.request_error("POST", f"{path}/messages", {"text": "Hello"}) == (404, "id")
    await installation.stop_service()
    assert [conversation.id for conversation in installation.list_rows(Conversation)] == [2]
    assert [run.question for run in installation.list_rows(Run)] == [PASSWORD_QUESTION]
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


async def test_delete_during_running_write_returns_conflict(api, installation, booking_config, monkeypatch):
    monkeypatch.setattr("bot.web.api.conversations._WORKER_TIMEOUT_SECONDS", 0.2)
    installation.models.script_model("strong", CANCEL_CALL, CLOSING_RESPONSE)
    (installation.home / "hang").touch()
    await api.start_server(booking_config + ALLOW_WRITES_CONFIG, models=True)
    client = api.create_client()
    path = await client.start_conversation("Cancel my booking 7")
    await wait_until(lambda: read_call_log(installation))

    assert await client.request_error("DELETE", path) == (409,)

    (installation.home / "hang").unlink()
    assert "Done: Cancel booking" in str(await client.wait_for_replies(path))
