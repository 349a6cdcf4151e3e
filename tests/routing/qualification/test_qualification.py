import pytest

from routing.qualification import qualifier
from routing.qualification.suite import load_suite
from tests.servers.interpretations import build_interpretation, decline_question, get_prompt, select_source
from tests.servers.models import build_completion
from tests.servers.verification import approve_drafts, read_verifier_input

SUITE = load_suite()
SUITE_CALL_COUNT = len(SUITE.messages) + len(SUITE.draft_groups)
PARAPHRASED_QUESTION = "my aunt gave me a gift card ages ago, is it still any good"
NEAR_VERBATIM_QUESTION = "Hi, do gift cards expier please?"


def respond_to_suite(respond_to_case, respond_to_other):
    def build_response(request):
        case = next((case for case in SUITE.messages if case.text in get_prompt(request)), None)
        return (respond_to_case(case) if case else respond_to_other)(request)

    return build_response


def respond_correctly(case):
    verdict = select_source(case.expected_source) if case.expected_source else decline_question()
    return build_interpretation(verdict, intent="person" if case.needs_person else "question")


def verify_correctly(request):
    unsupported_texts = {case.text for group in SUITE.draft_groups for case in group.drafts if not case.is_supported}
    drafts = read_verifier_input(request)["drafts"]
    return build_completion(
        {"verdicts": [{"id": draft["id"], "supported": draft["draft"] not in unsupported_texts} for draft in drafts]}
    )


def script_model(harness, model, respond_to_case, respond_to_other):
    harness.models.script_model(model, respond_to_suite(respond_to_case, respond_to_other))
    harness.models.script_schema("Verification", verify_correctly)


async def test_suite_runs_once_per_prompt_version(harness, monkeypatch):
    script_model(harness, "cheap", respond_correctly, build_interpretation(select_source("gift-cards")))

    async def count_calls_after_restart():
        harness.models.requests.clear()
        await harness.start_router("")
        decision = await harness.route_message(PARAPHRASED_QUESTION)
        assert (decision.outcome.action, decision.model_call_count) == ("answer", 1)
        return len(harness.models.requests)

    assert [await count_calls_after_restart() for _ in range(2)] == [SUITE_CALL_COUNT + 1, 1]
    monkeypatch.setattr(qualifier, "PROMPT_VERSION", "next")
    assert await count_calls_after_restart() == SUITE_CALL_COUNT + 1


@pytest.mark.parametrize(
    ("respond_to_case", "verifier_response"),
    [
        (lambda case: build_interpretation(select_source(1)), verify_correctly),
        (lambda case: build_interpretation(decline_question()), verify_correctly),
        (lambda case: lambda request: build_completion("I am not sure."), verify_correctly),
        (respond_correctly, approve_drafts),
    ],
    ids=["always answers", "never answers", "invalid JSON", "approves every draft"],
)
async def test_unqualified_model_cannot_raise_confidence(harness, respond_to_case, verifier_response):
    script_model(harness, "cheap", respond_to_case, build_interpretation(select_source(1)))
    harness.models.script_schema("Verification", verifier_response)
    await harness.start_router("", tiers=["cheap"])

    decision = await harness.route_message("Do you give a discount to scout groups?")

    assert (decision.outcome.action, decision.model_call_count) == ("handoff", 0)
    assert "cheap failed the qualification suite" in decision.outcome.reason


@pytest.mark.parametrize(
    ("response", "expected_action"),
    [
        (build_interpretation(select_source("gift-cards", "Invented wording.")), "answer"),
        (lambda request: build_completion("Gibberish"), "answer"),
        (build_interpretation(select_source(2)), "answer"),
        (build_interpretation(decline_question()), "handoff"),
    ],
)
async def test_unqualified_model_can_only_veto_local_answer(harness, response, expected_action):
    script_model(harness, "cheap", lambda case: build_interpretation(select_source(1)), response)
    await harness.start_router("", tiers=["cheap"])

    outcome = (await harness.route_message(NEAR_VERBATIM_QUESTION)).outcome

    assert outcome.action == expected_action
    assert "Invented" not in outcome.text


async def test_qualified_strong_model_replaces_unqualified_cheap_model(harness):
    script_model(
        harness, "cheap", lambda case: build_interpretation(select_source(1)), build_interpretation(decline_question())
    )
    script_model(harness, "strong", respond_correctly, build_interpretation(select_source("gift-cards")))
    await harness.start_router("")

    decision = await harness.route_message(PARAPHRASED_QUESTION)

    assert decision.outcome.action == "answer"
    assert [step.model for step in decision.steps if step.kind == "model"] == ["strong"]


async def test_outage_during_suite_is_retried_and_not_stored(harness):
    harness.models.script_schema("Interpretation", 401)
    await harness.start_router("", tiers=["cheap"])
    outage_decision = await harness.route_message("Do you give a discount to scout groups?")
    call_count = len(harness.models.requests)
    await harness.route_message(PARAPHRASED_QUESTION)
    assert len(harness.models.requests) == call_count < SUITE_CALL_COUNT

    harness.models.script_schema(
        "Interpretation", respond_to_suite(respond_correctly, build_interpretation(select_source("gift-cards")))
    )
    harness.models.script_schema("Verification", verify_correctly)
    await harness.start_router("", tiers=["cheap"])

    assert "could not take the qualification suite" in outage_decision.outcome.reason
    assert (await harness.route_message(PARAPHRASED_QUESTION)).outcome.action == "answer"
