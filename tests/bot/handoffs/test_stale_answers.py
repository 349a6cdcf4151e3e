"""Pending answers whose sources change before they are sent."""

from dataclasses import replace

import pytest

from bot.cli.demo.runner import HELP_CENTRE_DIRECTORY
from bot.conversations import pause
from bot.corpus.sync import sync_location
from bot.db.models.outbox import OutboxMessage
from bot.errors import UserError
from bot.learning import faq
from bot.learning.retraction import retract_entry
from tests.bot.installation import (
    ALEX,
    HANDOFF_NOTICE,
    HOURS_ANSWER,
    HOURS_QUESTION,
    TEAM_ADDRESS,
    TENT_QUESTION,
    UNANSWERABLE_QUESTION,
    block_cheap_model,
    build_email,
    wait_until,
)

SCOUTS_FAQ = faq.FaqEntryInput((UNANSWERABLE_QUESTION,), "Scout groups get 15% off.", "public")
KAYAKS_QUESTION, DOGS_QUESTION = "Can I rent a kayak from you?", "Are dogs allowed in your showroom?"


async def test_resume_sends_only_answers_with_unchanged_sources(installation):
    kayaks_path, dogs_path = installation.home / "kayaks.csv", installation.home / "dogs.csv"
    kayaks_path.write_text(f"question,answer\n{KAYAKS_QUESTION},Kayaks cost £20 a day.\n")
    dogs_path.write_text(f"question,answer\n{DOGS_QUESTION},Dogs are welcome.\n")
    for file in (kayaks_path, dogs_path):
        sync_location(installation.database, str(file), public=True)
    entry = faq.add_entry(installation.database, ALEX, SCOUTS_FAQ)
    bikes_faq = faq.FaqEntryInput(("Do you repair bicycles?",), "We repair bicycles on Fridays.", "public")
    reworded_entry = faq.add_entry(installation.database, ALEX, bikes_faq)
    await installation.start_service(slack=False)
    await installation.run_transaction(pause.pause_sending, ALEX)
    questions = [UNANSWERABLE_QUESTION, KAYAKS_QUESTION, DOGS_QUESTION, HOURS_QUESTION, bikes_faq.questions[0]]
    for number, question in enumerate(questions):
        await installation.deliver_email(build_email(question, f"requester@{number}.example"))
    await wait_until(
        lambda: sum(row.kind == "reply" for row in installation.list_rows(OutboxMessage)) == len(questions)
    )

    assert retract_entry(installation.database, ALEX, entry.id) == []
    sync_location(installation.database, str(kayaks_path), public=False)
    dogs_path.write_text(f"question,answer\n{DOGS_QUESTION},Only guide dogs may come in.\n")
    sync_location(installation.database, str(dogs_path), public=True)
    faq.update_entry(
        installation.database,
        ALEX,
        reworded_entry.key,
        replace(bikes_faq, questions=(*bikes_faq.questions, "Fix my bike?")),
    )
    await installation.run_transaction(pause.resume_sending, ALEX)
    await installation.wait_until_idle()

    for number, expected in enumerate([HANDOFF_NOTICE, HANDOFF_NOTICE, HANDOFF_NOTICE, HOURS_ANSWER, bikes_faq.answer]):
        [email] = installation.list_emails_to(f"requester@{number}.example")
        assert expected in email.text
    reasons = {row["asker"]: row["reason"] for row in installation.list_handoffs()}
    assert "changed or removed" in reasons["requester@0.example"]
    assert "for the team only" in reasons["requester@1.example"]
    assert len(installation.list_emails_to(TEAM_ADDRESS)) == 3
    assert retract_entry(installation.database, ALEX, entry.id) == []


async def test_draft_sources_are_checked_at_approval_and_before_send(installation):
    entry = faq.add_entry(installation.database, ALEX, SCOUTS_FAQ)
    await installation.start_service('[drafts]\nchannels = ["email"]', slack=False)
    for sender in ("ada@example.org", "bo@example.net"):
        await installation.send_email(build_email(UNANSWERABLE_QUESTION, sender))

    def approve_and_restrict(session):
        installation.service.drafts.send_draft(session, 1, ALEX)
        faq.find_entry_row(session, entry.id, None).audience = "team"

    await installation.run_transaction(approve_and_restrict)
    await installation.wait_until_idle()
    with pytest.raises(UserError, match="for the team only"):
        await installation.run_transaction(installation.service.drafts.send_draft, 2, ALEX)

    assert installation.list_emails_to("ada@example.org") == []
    assert [row["asker"] for row in installation.list_handoffs()] == ["ada@example.org"]


async def test_source_restricted_during_model_call_is_not_sent(installation):
    release_event = block_cheap_model(installation)
    await installation.start_service(slack=False, models=True)
    await installation.deliver_email(build_email(TENT_QUESTION))
    await wait_until(lambda: installation.models.get_model_requests("cheap"))

    sync_location(installation.database, str(HELP_CENTRE_DIRECTORY), public=False)
    release_event.set()
    await installation.wait_until_idle()

    [email] = installation.list_emails_to("ada@example.org")
    assert HANDOFF_NOTICE in email.text
    assert "for the team only" in installation.list_handoffs()[0]["reason"]
