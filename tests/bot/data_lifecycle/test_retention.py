from datetime import timedelta

import pytest
from pydantic import ValidationError

from bot.config.retention import RetentionConfig
from bot.conversations import pause
from bot.data_lifecycle import retention
from bot.db.columns import get_current_time
from bot.db.models.audit import AuditEvent
from bot.db.models.conversations import Conversation, TranscriptMessage
from bot.db.models.inbox import InboundEvent
from bot.db.models.records import Record
from bot.db.models.runs import Run
from bot.learning import faq
from bot.learning.proposals import list_proposals, publish_proposal
from tests.bot.data_lifecycle.inspection import renumber_mailbox, search_tables
from tests.bot.installation import (
    ALEX,
    HOURS_QUESTION,
    PASSWORD_QUESTION,
    UNANSWERABLE_QUESTION,
    build_email,
    wait_until,
)
from tests.bot.pipeline.test_tool_tasks import CANCEL_CALL
from tests.bot.records.invoices import (
    ALLOW_FILING_CONFIG,
    EXTRACT_RULE_CONFIG,
    EXTRACTED_INVOICE,
    RECORD_TYPES_CONFIG,
    build_invoice_email,
    script_extraction,
    wait_for_filed_records,
)

RETENTION_CONFIG = "[retention]\nconversation_days = 30\n"


@pytest.fixture
def run_retention(installation, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_SIZE", 2)

    async def run_after_days(days):
        monkeypatch.setattr(retention, "get_current_time", lambda: get_current_time() + timedelta(days))
        await retention.RetentionJob(
            installation.service.container, installation.service.handoff_actions, {}
        ).delete_expired_rows()
        return sorted(row.requester.id.partition("@")[0] for row in installation.list_rows(Conversation))

    return run_after_days


async def test_retention_deletes_only_expired_finished_conversations(installation, booking_config, run_retention):
    installation.models.script_model("strong", CANCEL_CALL)
    await installation.start_service(booking_config, slack=False, models=True)
    for name in ("quokka1", "quokka2", "quokka3"):
        await installation.send_and_get_reply(PASSWORD_QUESTION, f"{name}@example.org")
    await installation.send_email(build_email("Away.", "quokka4@example.org", Auto_Submitted="auto-replied"))
    for name in ("open", "open", "quokka5"):
        await installation.send_email(build_email("I want to talk to a person.", f"{name}@example.org"))
    await installation.run_transaction(installation.service.handoff_actions.merge_handoff, 1, ALEX, 2)
    await installation.run_transaction(installation.service.handoff_actions.resolve_handoff, 3, ALEX)
    await installation.send_and_get_reply("Cancel my booking 7", "approval@example.org", verified=True)
    await installation.run_transaction(pause.pause_sending, ALEX)
    await installation.deliver_email(build_email(HOURS_QUESTION, "unsent@example.org"))
    await wait_until(lambda: len(installation.list_rows(Run)) == 8)
    assert len(await run_retention(9000)) == 8

    await installation.stop_service()
    await installation.start_service(booking_config + RETENTION_CONFIG, slack=False)
    assert len(await run_retention(29)) == 8
    assert await run_retention(31) == ["approval", "open", "open", "unsent"]

    await installation.stop_service()
    await installation.run_transaction(renumber_mailbox)
    await installation.start_service(slack=False)
    await installation.mailbox.deliver_email(build_email(HOURS_QUESTION, "new@example.org").as_bytes())
    await wait_until(lambda: any(row.sender_id == "new@example.org" for row in installation.list_rows(InboundEvent)))
    assert search_tables(installation.database, "quokka") == {}


@pytest.mark.parametrize("is_retained", [True, False])
async def test_records_faq_and_audit_log_expire_only_if_configured(installation, run_retention, is_retained):
    script_extraction(installation, [EXTRACTED_INVOICE])
    extra_config = "" if is_retained else "record_days = 30\naudit_days = 30\nkeep_published = false\n"
    await installation.start_service(
        RECORD_TYPES_CONFIG + EXTRACT_RULE_CONFIG + ALLOW_FILING_CONFIG + RETENTION_CONFIG + extra_config,
        slack=False,
        models=True,
    )
    await installation.send_email(build_invoice_email())
    await wait_for_filed_records(installation)
    await installation.send_email(build_email(UNANSWERABLE_QUESTION))
    await installation.run_transaction(
        installation.service.handoff_actions.add_agent_reply, 2, ALEX, "Scout groups get 15% off."
    )
    for handoff_id in (1, 2):
        await installation.run_transaction(installation.service.handoff_actions.resolve_handoff, handoff_id, ALEX)
    await installation.wait_until_idle()
    publish_proposal(installation.database, ALEX, list_proposals(installation.database)[0].id, "public")

    assert await run_retention(31) == installation.list_rows(TranscriptMessage) == []

    retained_rows = (
        installation.list_rows(Record),
        faq.list_entries(installation.database, "15% off"),
        installation.list_rows(AuditEvent),
    )
    assert list(map(bool, retained_rows)) == [is_retained] * 3


@pytest.mark.parametrize("days", [0, -1, True, 0.5, 10**9])
def test_invalid_retention_days_are_rejected(days):
    with pytest.raises(ValidationError):
        RetentionConfig(conversation_days=days)
