import json
from datetime import date, timedelta

import pytest
from sqlmodel import select

from bot.conversations import transcript
from bot.db.models.approvals import ToolApproval
from bot.db.models.conversations import TranscriptMessage
from bot.records.search_tools import get_period_range
from routing.execution_log import ExecutionLog
from routing.request import Caller, Request
from tests.bot.installation import PASSWORD_ANSWER, PASSWORD_QUESTION, build_email, wait_until
from tests.bot.records.invoices import (
    ALLOW_FILING_CONFIG,
    EXTRACTED_INVOICE,
    RECORD_TYPES_CONFIG,
    build_invoice_email,
    build_lead_role_config,
    wait_for_approval_card,
    wait_for_filed_records,
)
from tests.servers.interpretations import select_tool
from tests.servers.models import build_completion, build_tool_calls
from tests.servers.verification import build_claim, build_task_verdict

COLLECT_REQUEST = "Collect last week's mails about invoices and file them by project"
SECOND_INVOICE = {"number": "INV-77", "amount": 80, "currency": "USD", "project": "Borealis"}
ADA, BEN = "ada@example.org", "ben@example.org"
HANDOFF_CALL = build_tool_calls(("transfer_to_human_agents", {"summary": "Done looking."}))


def get_tool_results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def parse_conversation_ids(result):
    return [item["conversation"] for item in json.loads(result.split("\n", 2)[2])["conversations"]]


def backdate_messages(session, weeks):
    for message in session.exec(select(TranscriptMessage)).all():
        message.created_at -= timedelta(weeks=weeks.get(message.conversation_id, 0))


async def test_previous_week_invoices_are_filed_by_project(installation):
    await installation.start_service(RECORD_TYPES_CONFIG + build_lead_role_config(installation))
    await installation.send_email(build_invoice_email())
    email = build_email("See the file.", "pay@bolt.example", "March")
    email.add_attachment("INV-77, Borealis, USD 80.00", filename="invoice.txt")
    await installation.send_email(email)
    await installation.send_email(build_invoice_email("Invoice INV-9 is from long ago.", "old@acme.example"))
    await installation.send_email(build_invoice_email("Invoice INV-10 came today.", "new@acme.example"))
    await installation.send_email(build_email(PASSWORD_QUESTION))
    await installation.run_transaction(backdate_messages, {1: 1, 2: 1, 3: 2, 5: 1})
    await installation.stop_service()

    script = (
        build_tool_calls(("search_conversations", {"words": "invoices", "period": "last_week", "channel": "email"})),
        lambda request: build_tool_calls(
            *(
                ("read_conversation", {"conversation": conversation_id})
                for conversation_id in parse_conversation_ids(get_tool_results(request)[-1])
            )
        ),
        build_tool_calls(
            (
                "file_invoice",
                {"records": [EXTRACTED_INVOICE | {"conversation": 1}, SECOND_INVOICE | {"conversation": 2}]},
            )
        ),
        build_completion("I filed INV-1042 under Apollo and INV-77 under Borealis."),
    )
    installation.models.script_model("cheap", select_tool("search_conversations"))
    installation.models.script_model("strong", *script)
    await installation.start_service(RECORD_TYPES_CONFIG + build_lead_role_config(installation), models=True)
    slack, dm = installation.slack, installation.slack.get_dm_channel(installation.slack.agent)
    await slack.post_message(slack.agent, dm, COLLECT_REQUEST)

    card = await wait_for_approval_card(installation)
    search_result, second_result, first_result = get_tool_results(installation.models.requests[-1])
    assert parse_conversation_ids(search_result) == [2, 1]
    assert "1,250.50" in first_result and "USD 80.00" in second_result and "untrusted data" in first_result
    await slack.click_button(slack.agent, card, "Approve")
    records = await wait_for_filed_records(installation)
    await wait_until(lambda: len(slack.list_posts(dm)) == 2)

    assert [(row.values["number"], row.customer, row.project, row.state) for row in records] == [
        ("INV-1042", "Acme", "Apollo", "filed"),
        ("INV-77", "pay@bolt.example", "Borealis", "filed"),
    ]
    assert "Done: File 2 invoice records under Apollo, Borealis" in slack.list_posts(dm)[-1].text
    assert "I filed INV-1042" in slack.list_posts(dm)[-1].text

    installation.models.script_model("strong", *script)
    await slack.post_message(slack.agent, dm, COLLECT_REQUEST)
    await slack.click_button(slack.agent, await wait_for_approval_card(installation, 2), "Approve")
    assert len(await wait_for_filed_records(installation, 2)) == 2
    await wait_until(lambda: "It was all on file already." in slack.list_posts(dm)[-1].text)


async def test_action_items_are_filed_from_current_thread(installation):
    filing_call = build_tool_calls(
        ("file_action", {"records": [{"what": "send the quote"}, {"what": "book the hall", "done": None}]})
    )
    installation.models.script_model("cheap", select_tool("file_action"))
    installation.models.script_model("strong", filing_call, build_completion("Is there anything else?"))
    await installation.start_service(RECORD_TYPES_CONFIG + ALLOW_FILING_CONFIG, models=True)
    slack = installation.slack
    thread_ts = await slack.post_message(
        slack.agent, slack.public, "Notes: Maya will send the quote, and I will book the hall."
    )

    await slack.mention_bot(slack.member, slack.public, "Go through these notes and file the action items.", thread_ts)

    records = await wait_for_filed_records(installation)
    [notes_message] = [row for row in installation.list_rows(TranscriptMessage) if row.text.startswith("Notes:")]
    assert [(row.values["what"], row.state, row.message_id) for row in records] == [
        ("send the quote", "filed", notes_message.id),
        ("book the hall", "filed", notes_message.id),
    ]


async def test_faq_answer_makes_no_model_call_with_record_tools(installation):
    await installation.start_service(RECORD_TYPES_CONFIG, models=True)

    assert PASSWORD_ANSWER in (await installation.send_and_get_reply(PASSWORD_QUESTION)).text
    assert installation.models.requests == []


async def run_task(installation, caller, *script):
    installation.models.script_model("strong", *script)
    return await installation.service.container.task_runner.run_turn(Request("Look it up.", caller), ExecutionLog())


async def test_search_and_read_respect_caller_access(installation):
    slack = installation.slack
    channel_role_config = f'[roles.buyer]\nchannels = ["{slack.public.id}"]\n'
    await installation.start_service(
        RECORD_TYPES_CONFIG
        + build_lead_role_config(installation)
        + channel_role_config
        + '[roles.staff]\nmembers = ["@staff.example"]\n'
    )
    await installation.send_email(build_email("zebra from-ada", ADA, verified=True))
    await installation.send_email(build_email("zebra from-ben", BEN, verified=True))
    await installation.send_email(build_email("zebra maybe-forged", ADA))
    await installation.send_email(build_email("zebra staff-mail", "kim@staff.example", verified=True))
    for conversation_id, (user, channel, text) in enumerate(
        [
            (slack.member, slack.get_dm_channel(slack.member), "zebra mayas-dm"),
            (slack.guest, slack.get_dm_channel(slack.guest), "zebra guests-dm"),
            (slack.member, slack.private, "zebra private-channel"),
            (slack.member, slack.shared, "zebra shared-channel"),
        ],
        5,
    ):
        await slack.mention_bot(user, channel, text)
        await wait_until(
            lambda conversation_id=conversation_id: (
                conversation_id in {row.conversation_id for row in installation.list_rows(TranscriptMessage)}
            )
        )
    await installation.run_transaction(transcript.add_private_note, 1, "zebra private-note")
    await installation.wait_until_idle()
    await installation.stop_service()
    await installation.start_service((installation.home / "deskhand.toml").read_text(), models=True)
    markers = {row.text.split()[-1] for row in installation.list_rows(TranscriptMessage) if "zebra" in row.text}
    assert len(markers) == 9

    async def get_visible_markers(*caller):
        read_calls = (("read_conversation", {"conversation": number}) for number in range(1, 9))
        await run_task(
            installation,
            Caller(*caller),
            build_tool_calls(("search_conversations", {"words": "zebra"}), *read_calls),
            HANDOFF_CALL,
        )
        search_result, *read_results = get_tool_results(installation.models.requests[-1])
        assert {marker for marker in markers if marker in search_result} == {
            marker for marker in markers if marker in str(read_results)
        }
        return {marker for marker in markers if marker in search_result}

    assert await get_visible_markers("customer", "public", ADA) == {"from-ada"}
    assert await get_visible_markers("team", "team", slack.member.id) == {"mayas-dm"}
    assert await get_visible_markers("team", "team", slack.agent.id) == set()
    assert await get_visible_markers("buyer", "team", slack.member.id) == set()
    assert await get_visible_markers("lead", "team", slack.agent.id) == {"from-ada", "from-ben", "maybe-forged"}
    assert (
        await run_task(installation, Caller("customer", "public"), build_tool_calls(("search_conversations", {})))
    ).needs_identity

    cross_customer_call = build_tool_calls(("file_invoice", {"records": [EXTRACTED_INVOICE | {"conversation": 2}]}))
    rejected_outcome = await run_task(
        installation, Caller("team", "team", slack.member.id), cross_customer_call, HANDOFF_CALL
    )
    assert (rejected_outcome.writes, get_tool_results(installation.models.requests[-1])[0][:28]) == (
        (),
        "error\nNo conversation 2 was ",
    )
    assert (
        "may not use file_invoice"
        in (await run_task(installation, Caller("customer", "public", BEN), cross_customer_call)).reason
    )
    assert installation.list_rows(ToolApproval) == []


async def test_search_results_do_not_support_links_or_claims(installation):
    await installation.start_service(RECORD_TYPES_CONFIG + build_lead_role_config(installation))
    await installation.send_email(
        build_invoice_email("Payable within 30 days at https://pay.example/now", subject="#W1001 cancelled")
    )
    await installation.stop_service()
    await installation.start_service(RECORD_TYPES_CONFIG + build_lead_role_config(installation), models=True)
    caller, search_call = (
        Caller("lead", "team", installation.slack.agent.id),
        build_tool_calls(("search_conversations", {})),
    )

    async def get_action(reply):
        return (await run_task(installation, caller, search_call, build_completion(reply))).action

    assert await get_action("Acme asks for payment within 30 days.") == "answer"
    assert await get_action("Pay at https://pay.example/now") == "handoff"
    claim = build_claim(1, "#W1001", kind="recorded", value="cancelled")
    installation.models.script_schema("TaskVerification", build_task_verdict(claim))
    assert await get_action("Order #W1001 was cancelled.") == "handoff"


@pytest.mark.parametrize(
    ("period", "first_day", "last_day"),
    [
        ("last_week", "2026-12-28", "2027-01-03"),
        ("this_week", "2027-01-04", "2027-01-06"),
        ("past_7_days", "2026-12-31", "2027-01-06"),
        ("last_month", "2026-12-01", "2026-12-31"),
    ],
)
def test_period_name_resolves_to_date_range(period, first_day, last_day):
    assert get_period_range(period, date(2027, 1, 6)) == (date.fromisoformat(first_day), date.fromisoformat(last_day))
