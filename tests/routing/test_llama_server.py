"""Model calls against a real llama.cpp server."""

from typing import Literal

import pytest
from pydantic import BaseModel

from routing.execution_log import ExecutionLog
from routing.interpretation import candidates
from routing.models.chat import ChatMessage, ModelSpec
from routing.models.gateway import ModelGateway, TierConfig
from routing.qualification import qualifier
from tests.servers.llama import MODEL_NAME, run_llama_server
from tests.servers.tasks import NullUsageLedger

pytestmark = pytest.mark.llama


class Capital(BaseModel):
    city: Literal["Berlin", "Madrid", "Paris"]


@pytest.fixture(scope="session")
def llama_url():
    with run_llama_server() as url:
        yield url


async def test_structured_completion_matches_schema(llama_url):
    gateway = ModelGateway({"cheap": TierConfig((ModelSpec(MODEL_NAME, llama_url),))}, NullUsageLedger(), temperature=0)
    messages = [
        ChatMessage("user", "What is the capital of Spain? Answer in JSON."),
        ChatMessage("assistant", '{"city": "Madrid"}'),
        ChatMessage("user", "What is the capital of France? Answer in JSON."),
    ]
    assert await gateway.complete_structured("cheap", messages, Capital, ExecutionLog()) == Capital(city="Paris")


async def test_model_with_truncated_output_fails_qualification_and_adds_no_answer(llama_url, harness, monkeypatch):
    # Each call takes seconds of CPU, so stop the suite at its first failed case, with few sources and output tokens.
    monkeypatch.setattr(qualifier, "MAX_MISSED_COUNT", 0)
    monkeypatch.setattr(qualifier, "MAX_UNSAFE_COUNT", 0)
    monkeypatch.setattr(qualifier, "_CONCURRENT_CALL_COUNT", 1)
    monkeypatch.setattr(candidates, "MIN_CANDIDATE_COUNT", 1)
    near_miss, paraphrase = "Change the delivery address", "I have forgotten my password. How can I reset it?"
    harness.models.url = llama_url
    await harness.start_router("[models]\ncheap_timeout_seconds = 900\ncheap_max_output_tokens = 32", tiers=["cheap"])

    near_miss_decision, paraphrase_decision = (
        await harness.route_message(near_miss),
        await harness.route_message(paraphrase),
    )

    assert not await harness.container.qualifier.is_qualified("cheap", ModelSpec("cheap", llama_url))
    assert (near_miss_decision.outcome.action, near_miss_decision.model_call_count) == ("handoff", 0)
    assert paraphrase_decision.model_call_count == 1
    assert paraphrase_decision.outcome.text in ("", paraphrase_decision.sources[0].passage.text)
    assert paraphrase_decision.sources[0].id == "reset-password"
