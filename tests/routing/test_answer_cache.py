"""The answer cache's key, and which answers it stores."""

from dataclasses import replace

import pytest

from knowledge.query import ConversationTurn, SearchHit
from knowledge.sources import Passage
from routing.faq.cache import compute_cache_key
from routing.request import Caller, ParsedAttachment, Request
from tests.servers.interpretations import build_interpretation, decline_question, select_source

REQUEST = Request("Is my old gift card still any good?", Caller("customer", "public"))
HIT = SearchHit(1, "gift-cards", "Gift cards", "", "public", True, Passage((), "Two years."), 1.0)
KEY = compute_cache_key(REQUEST, [HIT], "configuration")


def test_key_ignores_case_whitespace_final_punctuation_and_identity():
    request = Request("is my OLD gift card\nstill  any good", Caller("customer", "public", "ada@example.org"))

    assert compute_cache_key(request, [HIT], "configuration") == KEY is not None


@pytest.mark.parametrize(
    "arguments",
    [
        (replace(REQUEST, text="Is my old gift card not still any good?"), [HIT], "configuration"),
        (replace(REQUEST, subject="Lost card"), [HIT], "configuration"),
        (replace(REQUEST, caller=Caller("team", "team")), [HIT], "configuration"),
        (replace(REQUEST, assistant="sales"), [HIT], "configuration"),
        (REQUEST, [replace(HIT, key=2)], "configuration"),
        (REQUEST, [HIT], "other configuration"),
    ],
    ids=["words", "subject", "role", "assistant", "sources", "configuration"],
)
def test_key_depends_on_every_input(arguments):
    assert compute_cache_key(*arguments) not in (KEY, None)


@pytest.mark.parametrize(
    "fields",
    [
        {"history": (ConversationTurn("user", "Hello"),)},
        {"attachments": (ParsedAttachment("card.txt", "A card."),)},
        {"text": "Is gift card 55512 valid?"},
        {"subject": "From ada@example.org"},
        {"text": "Is it valid? My password is hunter2."},
        {"text": "Is it valid? " * 30},
    ],
    ids=["history", "attachment", "number", "address", "secret", "long"],
)
def test_personal_or_context_dependent_request_has_no_key(fields):
    assert compute_cache_key(replace(REQUEST, **fields), [HIT], "configuration") is None


@pytest.mark.parametrize(
    ("response", "expected_call_count"),
    [
        (build_interpretation(select_source("gift-cards"), language="de"), 0),
        (build_interpretation(select_source("gift-cards"), name="Ada"), 1),
        (build_interpretation(select_source("gift-cards"), decline_question()), 1),
        (build_interpretation(decline_question()), 1),
    ],
    ids=["complete", "signed", "partial", "declined"],
)
async def test_only_complete_unsigned_answer_is_reused(harness, response, expected_call_count):
    harness.models.script_model("cheap", response)
    await harness.start_router(caches_answers=True)

    first_decision, second_decision = [await harness.route_message(f"{REQUEST.text} Ada") for _ in range(2)]

    assert (first_decision.model_call_count, second_decision.model_call_count) == (1, expected_call_count)
    assert (second_decision.outcome.text, second_decision.language) == (
        first_decision.outcome.text,
        first_decision.language,
    )
    assert second_decision.sources[0].id == first_decision.sources[0].id
