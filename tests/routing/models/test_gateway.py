import asyncio
from dataclasses import replace

import pytest

from routing.errors import ModelError, ModelResponseError, ModelUnavailableError, UnqualifiedModelError
from routing.execution_log import ExecutionLog
from routing.models.cache import get_cache_kind
from routing.models.chat import ChatMessage, ModelSpec
from tests.routing.models.gateways import GET_ORDER, MESSAGES, MemoryCache, SampleVerdict, create_gateway
from tests.servers.models import HttpErrorResponse, build_completion, build_tool_calls

FULL_SUPPORT_RESPONSE = build_completion({"support": "full"})


async def test_structured_request_has_strict_schema_and_output_limit(models):
    models.script_model("cheap", 500)
    models.script_schema("SampleVerdict", FULL_SUPPORT_RESPONSE)

    verdict = await create_gateway(ModelSpec("cheap", models.url)).complete_structured(
        "cheap", MESSAGES, SampleVerdict, ExecutionLog()
    )

    [request] = models.get_schema_requests("SampleVerdict")
    assert verdict == SampleVerdict(support="full")
    assert request["response_format"]["json_schema"]["strict"] is True
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["support", "quotes"]
    assert request["max_tokens"] == 4096


@pytest.mark.parametrize(
    ("accepted_format", "expected"),
    [
        ("json_object", ["json_schema", "json_object", "json_object"]),
        (None, ["json_schema", "json_object", None, None]),
    ],
)
async def test_rejected_response_format_is_downgraded_and_remembered(models, accepted_format, expected):
    def get_format(request):
        return request.get("response_format", {}).get("type")

    rejection = HttpErrorResponse(400, "This response_format type is unavailable now")
    models.script_model(
        "cheap", lambda request: FULL_SUPPORT_RESPONSE if get_format(request) == accepted_format else rejection
    )
    gateway = create_gateway(ModelSpec("cheap", models.url))

    for _ in range(2):
        assert (await gateway.complete_structured("cheap", MESSAGES, SampleVerdict, ExecutionLog())).support == "full"

    assert list(map(get_format, models.requests)) == expected
    assert '"enum": ["full", "none"]' in models.requests[-1]["messages"][0]["content"]


async def test_output_limit_exceeding_context_is_dropped(models):
    rejection = HttpErrorResponse(400, "'max_tokens' or 'max_completion_tokens' is too large: 4096.")
    models.script_model("cheap", lambda request: rejection if "max_tokens" in request else build_completion("Yes."))

    assert (
        await create_gateway(ModelSpec("cheap", models.url)).complete_chat("cheap", MESSAGES, ExecutionLog())
    ).text == "Yes."


@pytest.mark.parametrize(
    ("status", "error_type", "request_count"),
    [
        (400, ModelError, 1),
        (404, ModelError, 1),
        (422, ModelError, 1),
        (401, ModelUnavailableError, 1),
        (403, ModelUnavailableError, 1),
        (429, ModelUnavailableError, 5),
        (500, ModelUnavailableError, 2),
        (503, ModelUnavailableError, 5),
    ],
)
async def test_status_determines_error_type_and_retries(models, status, error_type, request_count):
    models.script_model("cheap", status)

    with pytest.raises(ModelError) as error_info:
        await create_gateway(ModelSpec("cheap", models.url)).complete_chat("cheap", MESSAGES, ExecutionLog())

    assert (error_info.type, len(models.requests)) == (error_type, request_count)


async def test_timeout_raises_unavailable(models):
    models.script_model("cheap", lambda _: asyncio.sleep(1, 500))

    with pytest.raises(ModelUnavailableError, match=r"within 0\.2 s"):
        await create_gateway(ModelSpec("cheap", models.url), timeout_seconds=0.2).complete_chat(
            "cheap", MESSAGES, ExecutionLog()
        )


@pytest.mark.parametrize(
    "response",
    [
        build_completion({"support": "maybe"}),
        build_completion("Sure!"),
        build_completion({"support": "none"}, finish_reason="length"),
        build_completion("<think>Hm"),
    ],
)
async def test_invalid_completion_is_billed_and_triggers_fallback(models, response):
    models.script_model("cheap", response)
    models.script_model("spare", FULL_SUPPORT_RESPONSE, response)
    gateway = create_gateway(ModelSpec("cheap", models.url), ModelSpec("spare", models.url))

    assert (await gateway.complete_structured("cheap", MESSAGES, SampleVerdict, ExecutionLog())).support == "full"
    assert [(call.model, call.token_count > 0) for call in gateway.ledger.calls] == [("cheap", True), ("spare", True)]
    with pytest.raises(ModelResponseError):
        await gateway.complete_structured("cheap", MESSAGES, SampleVerdict, ExecutionLog())


@pytest.mark.parametrize(
    "response",
    [
        build_completion("Policy says so.</think>\n\nYes."),
        build_completion("<think>Policy says so.</think>Yes."),
        build_completion("[THINK]Policy says so.[/THINK]Yes."),
        build_completion("Yes.", reasoning_content="Policy says so."),
        build_completion("Yes.", reasoning="Policy says so."),
    ],
)
async def test_reasoning_is_excluded_from_text_and_execution_log(models, response):
    models.script_model("cheap", response)
    execution_log = ExecutionLog()

    message = await create_gateway(ModelSpec("cheap", models.url)).complete_chat("cheap", MESSAGES, execution_log)

    assert message.text == "Yes."
    assert "Policy says so." in message.reasoning
    assert "Policy" not in str(execution_log.steps)


async def test_fallback_does_not_receive_another_models_reasoning(models):
    models.script_model("cheap", build_tool_calls(("get_order", {"id": "7"}), reasoning_content="Look it up."), 400)
    models.script_model("spare", build_completion("Yes."))
    gateway = create_gateway(ModelSpec("cheap", models.url), ModelSpec("spare", models.url))

    call = await gateway.complete_chat("cheap", MESSAGES, ExecutionLog(), tools=[GET_ORDER])
    result = ChatMessage("tool", "Delivered.", tool_call_id=call.tool_calls[0].id)
    await gateway.complete_chat("cheap", [*MESSAGES, call, result], ExecutionLog(), tools=[GET_ORDER])

    assert [request["messages"][2].get("reasoning_content") for request in models.requests[1:]] == ["Look it up.", None]


async def test_unqualified_model_is_skipped_only_when_qualification_is_required(models):
    async def is_qualified(tier, model):
        return False

    models.script_model("cheap", FULL_SUPPORT_RESPONSE)
    gateway = create_gateway(ModelSpec("cheap", models.url), is_qualified=is_qualified)

    with pytest.raises(UnqualifiedModelError):
        await gateway.complete_structured("cheap", MESSAGES, SampleVerdict, ExecutionLog(), requires_qualified=True)
    assert models.requests == []
    assert (await gateway.complete_structured("cheap", MESSAGES, SampleVerdict, ExecutionLog())).support == "full"


@pytest.mark.parametrize(
    ("cached", "caches_all", "expected_kinds"),
    [(False, False, []), (True, False, ["static"]), (False, True, ["user"]), (True, True, ["static"])],
)
async def test_cache_kind_depends_on_options(models, cached, caches_all, expected_kinds):
    models.script_model("cheap", FULL_SUPPORT_RESPONSE)
    gateway = create_gateway(ModelSpec("cheap", models.url), cache=MemoryCache(), caches_all=caches_all)

    await gateway.complete_chat("cheap", MESSAGES, ExecutionLog(), cached=cached)

    assert list(map(get_cache_kind, gateway.cache.entries)) == expected_kinds


async def test_cache_hit_is_free_and_needs_no_budget(models):
    models.script_model("cheap", build_tool_calls(("get_order", {"id": "7"}), reasoning_content="Look it up."))
    gateway = create_gateway(ModelSpec("cheap", models.url), cache=MemoryCache(), caches_all=True, daily_tokens=1)
    first_message = await gateway.complete_chat("cheap", MESSAGES, ExecutionLog(), tools=[GET_ORDER])
    execution_log = ExecutionLog()

    assert await gateway.complete_chat("cheap", MESSAGES, execution_log, tools=[GET_ORDER]) == first_message
    assert [(step.kind, step.model, step.token_count, step.cost_usd) for step in execution_log.steps] == [
        ("cache", "cheap", 0, 0)
    ]
    assert len(models.requests) == len(gateway.ledger.calls) == 1


async def test_changed_request_misses_cache(models):
    models.script_model("cheap", FULL_SUPPORT_RESPONSE)
    models.script_model("other", FULL_SUPPORT_RESPONSE)
    gateway = create_gateway(ModelSpec("cheap", models.url), cache=MemoryCache(), caches_all=True)

    await gateway.complete_chat("cheap", MESSAGES, ExecutionLog())
    await gateway.complete_chat("cheap", MESSAGES[1:], ExecutionLog())
    await gateway.complete_chat("cheap", MESSAGES, ExecutionLog(), tools=[GET_ORDER])
    await gateway.complete_structured("cheap", MESSAGES, SampleVerdict, ExecutionLog())
    await replace(gateway, temperature=0.5).complete_chat("cheap", MESSAGES, ExecutionLog())
    await gateway.with_models({"cheap": "other"}, None).complete_chat("cheap", MESSAGES, ExecutionLog())

    assert len(models.requests) == 6


async def test_invalid_completion_is_not_cached(models):
    models.script_model("cheap", build_completion("Sure!"))
    gateway = create_gateway(ModelSpec("cheap", models.url), cache=MemoryCache())

    with pytest.raises(ModelResponseError):
        await gateway.complete_structured("cheap", MESSAGES, SampleVerdict, ExecutionLog(), cached=True)

    assert gateway.cache.entries == {}


async def test_in_flight_calls_count_against_budget(models):
    models.script_model("cheap", FULL_SUPPORT_RESPONSE)
    gateway = create_gateway(ModelSpec("cheap", models.url), daily_tokens=3000)
    messages = [ChatMessage("user", "word " * 1000)]

    results = await asyncio.gather(
        *(gateway.with_models({}, None).complete_chat("cheap", messages, ExecutionLog()) for _ in range(10)),
        return_exceptions=True,
    )

    assert len(models.requests) == 2
    assert [type(result) for result in results[2:]] == [ModelUnavailableError] * 8
    assert "models.daily_tokens" in str(results[-1])


async def test_failed_call_releases_reservation(models):
    models.script_model("cheap", 400, build_completion("Yes."))
    gateway = create_gateway(ModelSpec("cheap", models.url), daily_tokens=100)

    with pytest.raises(ModelError, match="400"):
        await gateway.complete_chat("cheap", MESSAGES, ExecutionLog())

    assert (await gateway.complete_chat("cheap", MESSAGES, ExecutionLog())).text == "Yes."
