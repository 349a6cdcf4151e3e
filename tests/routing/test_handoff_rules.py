"""Tests when the router hands off, escalates or falls back, without a running service."""

import asyncio

import pytest

from tests.bot.installation import PASSWORD_QUESTION, TENT_ANSWER, TENT_QUESTION
from tests.routing.conftest import SKIP_QUALIFICATION
from tests.servers.interpretations import build_interpretation, quote_first_source, select_source
from tests.servers.models import build_completion

UNGROUNDED_RESPONSE = build_interpretation(
    select_source("tent-care.md", "Yes, wash it at 60 degrees.", ["wash it at 60 degrees"])
)


@pytest.mark.parametrize(
    ("text", "expected_priority"),
    [
        ("My solicitor will be in touch and we will take you to court.", "P1"),
        ("I am going to file a chargeback with my bank.", "P1"),
        ("Someone has used my card fraudulently.", "P1"),
        ("Your stove exploded and burned my son's hand.", "P0"),
        ("Please erase all my personal data under the GDPR.", "P1"),
        ("I demand compensation for my ruined holiday.", "P1"),
    ],
)
async def test_urgent_message_is_handed_off_despite_exact_match(harness, text, expected_priority):
    await harness.start_router(tiers=())

    outcome = (await harness.route_message(f"{PASSWORD_QUESTION} {text}")).outcome

    assert (outcome.action, outcome.text, outcome.priority) == ("handoff", "", expected_priority)


@pytest.mark.parametrize("response", [500, 401, lambda _: asyncio.Event().wait()], ids=["500", "401", "timeout"])
async def test_model_failure_is_handed_off_with_reason_and_sources(harness, response):
    harness.models.script_model("cheap", response)
    await harness.start_router(f"{SKIP_QUALIFICATION}\ncheap_timeout_seconds = 0.2")

    decision = await harness.route_message(
        "We came back from a muddy festival, and wonder what to do about the state of our tent."
    )

    assert decision.outcome.action == "handoff"
    assert "A model could not be used" in decision.outcome.reason
    assert "tent-care.md" in [hit.id for hit in decision.sources]


async def test_fallback_model_answers_when_primary_fails(harness):
    harness.models.script_model("cheap", 500)
    harness.models.script_model("spare", quote_first_source)
    await harness.start_router(f'{SKIP_QUALIFICATION}\ncheap_fallback = "spare"')

    assert TENT_ANSWER in (await harness.route_message(TENT_QUESTION)).outcome.text
    assert len(harness.models.get_model_requests("spare")) == 1


@pytest.mark.parametrize(
    "draft",
    [
        UNGROUNDED_RESPONSE,
        build_completion("Sure! Just wash it."),
        build_interpretation(select_source("tent-care.md", "Never.")),
    ],
    ids=["ungrounded", "not JSON", "no quote"],
)
async def test_invalid_draft_escalates_once_then_hands_off(harness, draft):
    harness.models.script_model("cheap", draft)
    harness.models.script_model("strong", quote_first_source, UNGROUNDED_RESPONSE)
    await harness.start_router()

    escalated_outcome = (await harness.route_message(TENT_QUESTION)).outcome
    handoff_outcome = (await harness.route_message("Is it safe to machine wash a tent?")).outcome

    assert TENT_ANSWER in escalated_outcome.text
    assert (handoff_outcome.action, handoff_outcome.text) == ("handoff", "")
    model_names = [request["model"] for request in harness.models.get_schema_requests("Interpretation")]
    assert model_names == ["cheap", "strong"] * 2
