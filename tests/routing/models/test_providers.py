"""The gateway against each provider's wire format."""

import json
from types import SimpleNamespace

import pytest
from aiohttp import web

from routing.errors import ModelResponseError, ModelUnavailableError
from routing.execution_log import ExecutionLog
from routing.models.chat import ChatMessage, ModelSpec
from tests.routing.models.gateways import GET_ORDER, MESSAGES, SampleVerdict, create_gateway
from tests.servers.models import HttpErrorResponse
from tests.servers.providers import (
    COMPLETION_TOKENS,
    PROMPT_TOKENS,
    REASONING,
    SIGNATURE,
    ProviderTurn,
    run_provider_server,
)

CHAT = "openai/gpt-6-luna"
RESPONSES = "openai/responses/gpt-6.2-sol"
ANTHROPIC = "anthropic/claude-sonnet-5-6"
GEMINI = "gemini/gemini-3.8-flash"
DEEPSEEK = "deepseek/deepseek-flash"
OLLAMA = "ollama/qwen3.5:9b"
ALL_MODELS = [CHAT, RESPONSES, ANTHROPIC, GEMINI, DEEPSEEK, OLLAMA]
PARTIAL_TEXT = "Order 7 is returnable, unl"


@pytest.fixture
async def provider(monkeypatch):
    async with run_provider_server() as server:
        for name in ("OPENAI", "ANTHROPIC", "GEMINI", "DEEPSEEK", "OLLAMA"):
            monkeypatch.setenv(f"{name}_API_BASE", server.url)
            monkeypatch.setenv(f"{name}_API_KEY", f"{name.lower()}-secret")
        yield server


async def request_completion(name, messages=MESSAGES, **options):
    return await create_gateway(ModelSpec(name)).complete_chat("cheap", messages, ExecutionLog(), **options)


@pytest.mark.parametrize("name", ALL_MODELS)
async def test_structured_completion_sends_schema_and_excludes_reasoning(provider, name):
    provider.script_responses(ProviderTurn('{"support": "full", "quotes": ["30 days"]}'))

    verdict = await create_gateway(ModelSpec(name)).complete_structured(
        "cheap", MESSAGES, SampleVerdict, ExecutionLog()
    )

    [request] = provider.requests
    assert verdict == SampleVerdict(support="full", quotes=["30 days"])
    assert '"enum": ["full", "none"]' in json.dumps(request.body).replace('\\"', '"')
    assert "4096" in json.dumps(request.body)


@pytest.mark.parametrize(
    ("name", "turn"),
    [
        (CHAT, ProviderTurn(PARTIAL_TEXT, finish_reason="length")),
        (CHAT, ProviderTurn(PARTIAL_TEXT, finish_reason="content_filter")),
        (CHAT, ProviderTurn(PARTIAL_TEXT, finish_reason="error")),
        (CHAT, ProviderTurn(PARTIAL_TEXT, finish_reason="abort")),
        (CHAT, ProviderTurn(tool_arguments={"id": "7"}, finish_reason="length")),
        (CHAT, ProviderTurn(refusal="I cannot help with that.")),
        (RESPONSES, ProviderTurn(PARTIAL_TEXT, finish_reason="max_output_tokens")),
        (RESPONSES, ProviderTurn(finish_reason="max_output_tokens")),
        (RESPONSES, ProviderTurn(PARTIAL_TEXT, finish_reason="content_filter")),
        (RESPONSES, ProviderTurn(tool_arguments={"id": "7"}, finish_reason="max_output_tokens")),
        (RESPONSES, ProviderTurn(refusal="I cannot help with that.")),
        (ANTHROPIC, ProviderTurn(PARTIAL_TEXT, finish_reason="max_tokens")),
        (ANTHROPIC, ProviderTurn(PARTIAL_TEXT, finish_reason="refusal")),
        (ANTHROPIC, ProviderTurn(PARTIAL_TEXT, finish_reason="model_context_window_exceeded")),
        (ANTHROPIC, ProviderTurn(tool_arguments={"id": "7"}, finish_reason="max_tokens")),
        (GEMINI, ProviderTurn(PARTIAL_TEXT, finish_reason="MAX_TOKENS")),
        (GEMINI, ProviderTurn(PARTIAL_TEXT, finish_reason="SAFETY")),
        (GEMINI, ProviderTurn(PARTIAL_TEXT, finish_reason="RECITATION")),
        (GEMINI, ProviderTurn(PARTIAL_TEXT, finish_reason="MALFORMED_FUNCTION_CALL")),
        (GEMINI, ProviderTurn(tool_arguments={"id": "7"}, finish_reason="MAX_TOKENS")),
        (GEMINI, {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 2000}}),
        (DEEPSEEK, ProviderTurn(PARTIAL_TEXT, finish_reason="length")),
        (DEEPSEEK, ProviderTurn(PARTIAL_TEXT, finish_reason="insufficient_system_resource")),
        (OLLAMA, ProviderTurn(PARTIAL_TEXT, finish_reason="length")),
        (OLLAMA, ProviderTurn(tool_arguments={"id": "7"}, finish_reason="length", completion_tokens=4096)),
    ],
)
async def test_incomplete_completion_is_billed_and_raises(provider, name, turn):
    provider.script_responses(turn)
    gateway = create_gateway(ModelSpec(name))

    with pytest.raises(ModelResponseError):
        await gateway.complete_chat("cheap", MESSAGES, ExecutionLog(), tools=[GET_ORDER])

    assert [call.prompt_tokens for call in gateway.ledger.calls] == [PROMPT_TOKENS]


async def test_malformed_gemini_call_raises_after_one_retry(provider):
    provider.script_responses(ProviderTurn(finish_reason="MALFORMED_FUNCTION_CALL"))

    with pytest.raises(ModelResponseError):
        await request_completion(GEMINI, tools=[GET_ORDER])

    assert len(provider.requests) == 2


async def test_gemini_retry_delay_is_read_from_body(provider):
    retry_info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3600s"}
    provider.script_responses(
        web.json_response({"error": {"code": 429, "details": [retry_info]}}, status=429), ProviderTurn("Yes.")
    )

    with pytest.raises(ModelUnavailableError):
        await request_completion(GEMINI)


@pytest.mark.parametrize("status", [429, 529])
@pytest.mark.parametrize("name", ALL_MODELS)
async def test_overload_is_retried_after_requested_delay(provider, monkeypatch, name, status):
    from routing.models import provider as provider_module

    delays = []

    async def record_delay(seconds):
        delays.append(seconds)

    monkeypatch.setattr(
        provider_module, "asyncio", SimpleNamespace(**vars(provider_module.asyncio) | {"sleep": record_delay})
    )
    overload = HttpErrorResponse(status, headers={"Retry-After": "7"})
    provider.script_responses(overload, overload, ProviderTurn("Yes."))

    assert (await request_completion(name)).text == "Yes."
    assert (delays, len(provider.requests)) == ([7, 7], 3)


@pytest.mark.parametrize("name", ALL_MODELS)
@pytest.mark.parametrize("error", [HttpErrorResponse(429, headers={"Retry-After": "3600"}), HttpErrorResponse(401)])
async def test_rejected_key_or_excessive_delay_is_not_retried(provider, name, error):
    provider.script_responses(error)

    with pytest.raises(ModelUnavailableError):
        await request_completion(name)

    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (RESPONSES, f'"encrypted_content": "{SIGNATURE}"'),
        (ANTHROPIC, json.dumps({"type": "thinking", "thinking": REASONING, "signature": SIGNATURE})),
        (GEMINI, f'"thoughtSignature": "{SIGNATURE}"'),
        (DEEPSEEK, f'"reasoning_content": "{REASONING}"'),
        (OLLAMA, f'"thinking": "{REASONING}"'),
    ],
)
async def test_reasoning_is_resent_on_next_tool_turn(provider, name, expected):
    provider.script_responses(ProviderTurn("Checking.", {"id": "7"}), ProviderTurn("Yes."))

    message = await request_completion(name, tools=[GET_ORDER])
    [call] = message.tool_calls
    result = ChatMessage("tool", "Delivered.", tool_call_id=call.id)
    reply = await request_completion(name, [*MESSAGES, message, result], tools=[GET_ORDER])

    assert (message.text, call.name, json.loads(call.arguments)) == ("Checking.", "get_order", {"id": "7"})
    assert reply.text == "Yes."
    assert expected in json.dumps(provider.requests[1].body)


@pytest.mark.parametrize("name", ALL_MODELS)
async def test_optional_tool_parameter_stays_optional(provider, name):
    provider.script_responses(ProviderTurn("Yes."))

    await request_completion(name, tools=[GET_ORDER])

    [tool] = provider.requests[0].body["tools"]
    assert '"required": ["id"]' in json.dumps(tool)
    assert '"note"' in json.dumps(tool)
    assert name != RESPONSES or tool["strict"] is False


async def test_anthropic_request_marks_recurring_prefixes_for_caching(provider):
    provider.script_responses(ProviderTurn("Yes."))

    await request_completion(ANTHROPIC)
    await request_completion(ANTHROPIC, tools=[GET_ORDER])

    assert [
        ["cache_control" in json.dumps(request.body[part]) for part in ("system", "messages")]
        for request in provider.requests
    ] == [[True, False], [True, True]]


@pytest.mark.parametrize("name", [CHAT, RESPONSES, ANTHROPIC, GEMINI, DEEPSEEK])
async def test_cached_prompt_tokens_are_counted_and_cost_less(provider, name):
    provider.script_responses(ProviderTurn("Yes."), ProviderTurn("Yes.", cached_tokens=1800))
    gateway = create_gateway(ModelSpec(name))

    for _ in range(2):
        await gateway.complete_chat("cheap", MESSAGES, ExecutionLog())

    uncached_call, cached_call = gateway.ledger.calls
    assert uncached_call.token_count == cached_call.token_count == PROMPT_TOKENS + COMPLETION_TOKENS
    assert 0 < cached_call.cost_usd < uncached_call.cost_usd / 2


@pytest.mark.parametrize(
    ("name", "expected_path", "expected_name"),
    [
        ("llama-3", "/v1/chat/completions", "llama-3"),
        ("meta-llama/Llama-3", "/v1/chat/completions", "meta-llama/Llama-3"),
        ("mistral/devstral", "/v1/chat/completions", "mistral/devstral"),
        ("deepseek/deepseek-r1", "/v1/chat/completions", "deepseek/deepseek-r1"),
        ("openai/gpt-oss-20b", "/v1/chat/completions", "openai/gpt-oss-20b"),
        ("openai/openai/gpt-oss-20b", "/v1/chat/completions", "openai/gpt-oss-20b"),
        ("openai/llama-3", "/v1/chat/completions", "llama-3"),
        ("hosted_vllm/Qwen/Qwen3", "/v1/chat/completions", "Qwen/Qwen3"),
        ("ollama/llama3.3", "/api/chat", "llama3.3"),
        ("ollama_chat/team/tuned:8b", "/api/chat", "team/tuned:8b"),
        (ANTHROPIC, "/v1/messages", "claude-sonnet-5-6"),
    ],
)
@pytest.mark.parametrize("api_key", ["", "own-key"])
async def test_self_hosted_url_receives_model_name_and_only_configured_key(
    provider, monkeypatch, name, expected_path, expected_name, api_key
):
    monkeypatch.setenv("MISTRAL_API_KEY", "mistral-secret")
    monkeypatch.delenv("OLLAMA_API_KEY")
    provider.script_responses(ProviderTurn("Yes."))

    await create_gateway(ModelSpec(name, f"{provider.url}/v1", api_key)).complete_chat(
        "cheap", MESSAGES, ExecutionLog()
    )

    [request] = provider.requests
    assert (request.path, request.body["model"]) == (expected_path, expected_name)
    assert "-secret" not in str(request)
    assert (api_key or "none") in str(request.headers)


@pytest.mark.parametrize(
    ("name", "expected_names"),
    [
        ("mistral/devstral", ["mistral/devstral", "devstral", "devstral"]),
        ("openai/tuned", ["tuned", "openai/tuned", "openai/tuned"]),
    ],
)
async def test_ambiguous_prefix_uses_alternative_name_after_404(provider, name, expected_names):
    provider.script_responses(HttpErrorResponse(404), ProviderTurn("Yes."))
    gateway = create_gateway(ModelSpec(name, provider.url))

    for _ in range(2):
        await gateway.complete_chat("cheap", MESSAGES, ExecutionLog())

    assert [request.body["model"] for request in provider.requests] == expected_names


@pytest.mark.parametrize(
    ("name", "expected_path", "expected_key"),
    [
        ("llama-3-70b", "/own/chat/completions", "own-key"),
        ("Qwen/Qwen3", "/own/chat/completions", "own-key"),
        (ANTHROPIC, "/v1/messages", "anthropic-secret"),
    ],
)
async def test_override_model_inherits_tier_url_unless_provider_is_named(provider, name, expected_path, expected_key):
    provider.script_responses(ProviderTurn("Yes."))
    gateway = create_gateway(ModelSpec("meta-llama/Llama-3", f"{provider.url}/own", "own-key"))

    await gateway.with_models({"cheap": name}, None).complete_chat("cheap", MESSAGES, ExecutionLog())

    [request] = provider.requests
    assert request.path == expected_path
    assert expected_key in str(request.headers)
