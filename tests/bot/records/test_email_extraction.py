import asyncio
from datetime import timedelta

import pytest

from bot.db.models.approvals import ToolApproval
from bot.db.models.conversations import TranscriptMessage
from bot.db.models.records import ExtractionJob, Record
from bot.db.models.triage import Triage
from bot.triage import record_extraction
from bot.triage.job import TriageJob
from tests.bot.installation import wait_until
from tests.bot.records.invoices import (
    ALLOW_FILING_CONFIG,
    EXTRACT_RULE_CONFIG,
    EXTRACTED_INVOICE,
    INVOICE_FIELDS,
    INVOICE_TEXT,
    RECORD_TYPES_CONFIG,
    SUPPLIER_ADDRESS,
    build_invoice_email,
    build_lead_role_config,
    get_extraction_requests,
    script_extraction,
    wait_for_approval_card,
    wait_for_filed_records,
)
from tests.servers.models import build_completion

pytestmark = pytest.mark.usefixtures("short_triage_interval")


async def test_email_becomes_record_after_approval(installation):
    script_extraction(installation, [EXTRACTED_INVOICE])
    config = RECORD_TYPES_CONFIG + EXTRACT_RULE_CONFIG + build_lead_role_config(installation)
    await installation.start_service(config, models=True)
    email = build_invoice_email("Our invoice is attached.")
    email.add_attachment(INVOICE_TEXT, filename="february.txt")
    await installation.send_email(email)

    card = await wait_for_approval_card(installation)
    assert "File 1 invoice record under Apollo" in card.text
    assert INVOICE_TEXT in card.text
    assert installation.list_rows(Record) == []
    initial_email_count = len(installation.list_emails_to(SUPPLIER_ADDRESS))

    # Unlike a task's write, the approval survives a hand-off. It also survives a restart.
    assert installation.list_handoffs()
    await installation.stop_service()
    await installation.start_service(config, models=True)
    second_job = TriageJob(installation.service.container, installation.service.handoff_actions, {})
    await installation.slack.click_button(installation.slack.agent, card, "Approve", delivery_count=2)
    await wait_until(lambda: installation.list_rows(ToolApproval)[0].state != "pending")
    await asyncio.gather(second_job.run_once(), second_job.run_once())
    [record] = await wait_for_filed_records(installation)

    [message] = [row for row in installation.list_rows(TranscriptMessage) if row.speaker == "asker"]
    assert (record.state, record.values, record.customer, record.project) == ("filed", INVOICE_FIELDS, "Acme", "Apollo")
    assert (record.message_id, record.file_name, record.sender) == (message.id, "february.txt", SUPPLIER_ADDRESS)
    assert "Approved by Alex Agent. Done." in (await wait_for_approval_card(installation)).text
    assert len(installation.list_emails_to(SUPPLIER_ADDRESS)) == initial_email_count
    assert len(get_extraction_requests(installation)) == 1


async def test_rejected_or_expired_filing_creates_no_record_or_reply(installation):
    script_extraction(installation, [EXTRACTED_INVOICE])
    await installation.start_service(
        RECORD_TYPES_CONFIG + EXTRACT_RULE_CONFIG + build_lead_role_config(installation), models=True
    )
    await installation.send_email(build_invoice_email())
    await installation.slack.click_button(
        installation.slack.agent, await wait_for_approval_card(installation), "Reject"
    )
    await installation.send_email(build_invoice_email(sender="other@acme.example"))
    await wait_for_approval_card(installation, 2)

    def expire_approval(session):
        session.get_one(ToolApproval, 2).expires_at -= timedelta(days=4)

    await installation.run_transaction(expire_approval)

    assert await wait_for_filed_records(installation, 2) == []
    assert {row.id: row.state for row in installation.list_rows(ToolApproval)} == {1: "rejected", 2: "expired"}
    assert not [email for email in installation.list_emails_to(SUPPLIER_ADDRESS) if "File" in email.text]


async def test_duplicate_is_skipped_and_correction_needs_review(installation):
    script_extraction(
        installation,
        [EXTRACTED_INVOICE, EXTRACTED_INVOICE],
        [EXTRACTED_INVOICE | {"currency": "eur"}],
        [EXTRACTED_INVOICE | {"amount": 990}],
    )
    await installation.start_service(RECORD_TYPES_CONFIG + EXTRACT_RULE_CONFIG + ALLOW_FILING_CONFIG, models=True)
    original_email = build_invoice_email()
    await installation.send_email(original_email)
    await wait_for_filed_records(installation)
    await installation.send_email(build_invoice_email(f"A reminder. {INVOICE_TEXT}", subject="Reminder"))
    await wait_until(lambda: [job.due_at for job in installation.list_rows(ExtractionJob)] == [None, None])
    assert len(installation.list_rows(ToolApproval)) == 1

    await installation.send_email(
        build_invoice_email("Sorry, INV-1042 should be EUR 990.", In_Reply_To=original_email["Message-ID"])
    )
    original, correction = await wait_for_filed_records(installation, 2)

    assert (original.state, correction.state) == ("filed", "review")
    assert correction.review_reasons == ("It may repeat or correct record 1.",)
    assert correction.conversation_id == original.conversation_id
    assert correction.message_id > original.message_id


async def test_value_missing_from_source_needs_review(installation):
    script_extraction(installation, [EXTRACTED_INVOICE | {"number": "INV-104", "amount": None}])
    await installation.start_service(RECORD_TYPES_CONFIG + EXTRACT_RULE_CONFIG + ALLOW_FILING_CONFIG, models=True)
    await installation.send_email(build_invoice_email())

    [record] = await wait_for_filed_records(installation)

    assert (record.state, record.review_reasons) == (
        "review",
        ("amount is missing.", "number “INV-104” is not in the source."),
    )


async def test_extraction_failure_is_flagged_and_outage_is_retried(installation, monkeypatch):
    monkeypatch.setattr(record_extraction, "INITIAL_RETRY_DELAY_SECONDS", 0.001)
    script_extraction(
        installation, build_completion("Happy to help!"), build_completion("Anything else?"), 401, [EXTRACTED_INVOICE]
    )
    await installation.start_service(RECORD_TYPES_CONFIG + EXTRACT_RULE_CONFIG + ALLOW_FILING_CONFIG, models=True)

    await installation.send_email(build_invoice_email())
    [triage] = await wait_until(lambda: [row for row in installation.list_rows(Triage) if row.needs_review])
    assert triage.review_reasons[0].startswith(
        "No invoice record could be extracted. The model gave no usable records."
    )

    await installation.send_email(build_invoice_email(sender="other@acme.example"))
    assert [record.conversation_id for record in await wait_for_filed_records(installation)] == [2]


async def test_deny_permission_blocks_automatic_filing(installation):
    script_extraction(installation, [EXTRACTED_INVOICE])
    await installation.start_service(
        RECORD_TYPES_CONFIG + EXTRACT_RULE_CONFIG + ALLOW_FILING_CONFIG.replace("allow", "deny"), models=True
    )
    await installation.send_email(build_invoice_email())

    [job] = await wait_until(lambda: [row for row in installation.list_rows(ExtractionJob) if row.error])

    assert "may not use file_invoice" in job.error
    assert installation.list_rows(ToolApproval) == []
