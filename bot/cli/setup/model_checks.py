"""The part of `deskhand check` that calls each configured model."""

from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import date

from pydantic import BaseModel

from bot.container import Container
from bot.db.columns import get_current_time
from channels.protocol import CheckResult
from routing.errors import ModelError, ModelResponseError
from routing.execution_log import ExecutionLog
from routing.models.chat import ChatMessage, ModelSpec, ModelTier, ToolSpec
from routing.models.gateway import ModelGateway
from routing.qualification.qualifier import ModelQualifier
from routing.tools.parameters import ParameterConfig, build_object_schema
lazy from routing.models.endpoints import get_deprecation_date

_MISSING_MODEL_DETAILS: dict[ModelTier, str] = {
    "cheap": "Not set, so the strong model interprets messages. With neither, only close matches are answered.",
    "strong": "Not set, so tasks are handed off.",
}
_ORDER_TOOL = ToolSpec("get_order", "Get an order's status.", build_object_schema({"order_id": ParameterConfig()}))


class StructuredOutputProbe(BaseModel):
    status: str


async def check_models(container: Container) -> AsyncIterator[CheckResult]:
    gateways = [container.gateway, *map(container.gateway.for_assistant, container.config.assistants.values())]
    for tier, detail in _MISSING_MODEL_DETAILS.items():
        subject = f"{tier.title()} model"
        models = dict.fromkeys(model for gateway in gateways for model in gateway.tiers[tier].models)
        if not models:
            yield CheckResult(subject=subject, ok=True, detail=detail)
        for model in models:
            plan = replace(container.gateway.tiers[tier], models=(model,))
            gateway = replace(container.gateway, tiers={tier: plan})
            async for is_ok, result in _check_model(gateway, container.qualifier, tier, model):
                yield CheckResult(subject=subject, ok=is_ok, detail=result)


async def _check_model(
    gateway: ModelGateway, qualifier: ModelQualifier, tier: ModelTier, model: ModelSpec
) -> AsyncIterator[tuple[bool, str]]:
    """Yield each check's status and detail. `gateway` must contain only `model`, so no fallback hides a failure."""
    if deprecation_date := get_deprecation_date(model):
        yield check_deprecation(model, deprecation_date, get_current_time().date())
    try:
        gateway.load_models()
        await gateway.complete_chat(tier, [ChatMessage("user", "Say OK.")], ExecutionLog())
    except ModelError as error:
        yield False, str(error)
        return
    yield True, f"{model.name} responds."
    yield await _check_structured_output(gateway, tier, model)
    yield await _check_tools(gateway, tier, model)
    if gateway.is_qualified is None:
        yield True, f'{model.name} is trusted untested, because models.qualification is "skip".'
    else:
        yield await _check_qualification(qualifier, tier, model)


async def _check_qualification(qualifier: ModelQualifier, tier: ModelTier, model: ModelSpec) -> tuple[bool, str]:
    try:
        result = await qualifier.get_result(tier, model, retries_failed=True)
    except ModelError as error:
        return False, str(error)
    if result.is_passing:
        return True, f"{model.name} passed qualification: {result.format_summary()}."
    return False, (
        f"{model.name} failed qualification: {result.format_summary()}. "
        "It may only veto answers. Choose a stronger model."
    )


def check_deprecation(model: ModelSpec, deprecation_date: date, today: date) -> tuple[bool, str]:
    if deprecation_date <= today:
        return False, f"{model.name} was deprecated on {deprecation_date}. Choose a current model."
    return True, f"{model.name} will be deprecated on {deprecation_date}. Choose another model before then."


async def _check_structured_output(gateway: ModelGateway, tier: ModelTier, model: ModelSpec) -> tuple[bool, str]:
    messages = [ChatMessage("user", 'Respond with this JSON object: {"status": "ok"}')]
    try:
        await gateway.complete_structured(tier, messages, StructuredOutputProbe, ExecutionLog())
    except ModelError as error:
        return False, f"Structured output does not work. {error}"
    return True, f"{model.name} returns structured output."


async def _check_tools(gateway: ModelGateway, tier: ModelTier, model: ModelSpec) -> tuple[bool, str]:
    """Check tool calls over two turns, because some providers reject only the request that returns a tool's result."""
    messages = [ChatMessage("user", "Call get_order for order 7, then tell me its status.")]
    try:
        response = await gateway.complete_chat(tier, messages, ExecutionLog(), tools=[_ORDER_TOOL])
        if not response.tool_calls:
            raise ModelResponseError(f"{model.name} did not call the tool that it was given.")
        results = [ChatMessage("tool", "Delivered.", tool_call_id=call.id) for call in response.tool_calls]
        await gateway.complete_chat(tier, [*messages, response, *results], ExecutionLog(), tools=[_ORDER_TOOL])
    except ModelError as error:
        if tier == "cheap":
            return True, f"Tool calls do not work, but only the strong model needs them. {error}"
        return False, f"Tool calls do not work, so tasks would be handed off. {error}"
    return True, f"{model.name} calls tools."
