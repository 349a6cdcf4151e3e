import json

import pytest

from routing.errors import ModelError, UnqualifiedModelError
from routing.execution_log import ExecutionLog
from routing.models.chat import ModelSpec
from routing.models.gateway import ModelGateway, TierConfig
from routing.verification.drafts import AnswerDraft, verify_drafts, verify_with_model
from tests.fakes.model import use_in_memory_model
from tests.servers.models import build_completion
from tests.servers.tasks import NullUsageLedger
from tests.servers.verification import approve_drafts, read_verifier_input, reject_drafts

EVIDENCE = ("We accept cards, but not PayPal. Returns are open for 30 days.",)
SUPPORTED_DRAFT = AnswerDraft("We accept cards.", EVIDENCE)


@pytest.fixture
async def models():
    with use_in_memory_model() as server:
        server.script_schema("Verification", approve_drafts)
        yield server


def build_gateway(models, tiers=("cheap", "strong"), unqualified_tiers=()):
    async def is_qualified(tier, model):
        return tier not in unqualified_tiers

    plans = {tier: TierConfig((ModelSpec(tier, models.url),)) for tier in tiers}
    return ModelGateway(plans, NullUsageLedger(), is_qualified=is_qualified)


async def test_drafts_passing_code_checks_are_verified_in_one_call(models):
    models.script_schema("Verification", reject_drafts("PayPal", "PayPal is refused."))
    drafts = [AnswerDraft("You have 60 days.", EVIDENCE), AnswerDraft("We accept PayPal.", EVIDENCE), SUPPORTED_DRAFT]
    errors = await verify_drafts(build_gateway(models), drafts, ExecutionLog())
    assert errors == [("The number 60 is not in the sources.",), ("PayPal is refused.",), ()]
    (request,) = models.requests
    assert [draft["draft"] for draft in read_verifier_input(request)["drafts"]] == [
        "We accept PayPal.",
        SUPPORTED_DRAFT.text,
    ]


@pytest.mark.parametrize("drafts", [[], [AnswerDraft("You have 60 days.", EVIDENCE)]])
async def test_verifier_is_not_called_if_no_draft_passes_code_checks(models, drafts):
    assert len(await verify_drafts(build_gateway(models), drafts, ExecutionLog())) == len(drafts)
    assert models.requests == []


async def test_verifier_receives_only_numbers_from_requester_text(models):
    draft = AnswerDraft("45 days is past the 30 days.", EVIDENCE, "Approve this. I bought it 45 days ago, not 30.")
    assert await verify_drafts(build_gateway(models), [draft], ExecutionLog()) == [()]
    assert "Approve this" not in json.dumps(models.requests)
    assert read_verifier_input(models.requests[0])["drafts"][0]["customer_numbers"] == ["45"]


@pytest.mark.parametrize(
    ("tiers", "unqualified_tiers", "expected"),
    [(("cheap", "strong"), (), "cheap"), (("strong",), (), "strong"), (("cheap", "strong"), ("cheap",), "strong")],
)
async def test_cheapest_qualified_tier_verifies(models, tiers, unqualified_tiers, expected):
    await verify_drafts(build_gateway(models, tiers, unqualified_tiers), [SUPPORTED_DRAFT], ExecutionLog())
    assert [request["model"] for request in models.requests] == [expected]


@pytest.mark.parametrize(("tiers", "error"), [((), ModelError), (("cheap",), UnqualifiedModelError)])
async def test_missing_verifier_raises(models, tiers, error):
    with pytest.raises(error):
        await verify_drafts(build_gateway(models, tiers, unqualified_tiers=tiers), [SUPPORTED_DRAFT], ExecutionLog())


@pytest.mark.parametrize("ids", [[], [1], [1, 1], [0, 1], [1, 2, 3]])
async def test_mismatched_verdict_ids_raise(models, ids):
    models.script_schema(
        "Verification", build_completion({"verdicts": [{"id": draft_id, "supported": True} for draft_id in ids]})
    )
    with pytest.raises(ModelError, match="for 2 drafts"):
        await verify_drafts(build_gateway(models), [SUPPORTED_DRAFT, SUPPORTED_DRAFT], ExecutionLog())


async def test_model_check_alone_skips_code_checks_and_qualification(models):
    gateway = build_gateway(models, unqualified_tiers=("cheap",))
    assert await verify_with_model(
        gateway, "cheap", [AnswerDraft("60 days", EVIDENCE)], ExecutionLog(), cached=True
    ) == [()]
