"""API routes that run an assistant once. Writes never run, because approvals require a conversation."""

import asyncio
import json
import math
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field, JsonValue

from bot.config.api_scopes import ApiScope
from bot.conversations.attachment_text import parse_attachments
from bot.dry_run import create_caller
from bot.web.api.authentication import ApiContextDependency, create_scope_dependency
from bot.web.api.errors import ApiError, describe_error_responses
from bot.web.api.schemas import RequesterSchema, RequestSchema, SourceResponse, UploadList
from channels.email.parsing.charsets import sanitize_text
from routing.assistants.config import AssistantConfig
from routing.assistants.prompts import InvalidInputsError, build_input_schema, render_prompt
from routing.decision import Decision, RoutingOutcome
from routing.execution_log import ExecutionLog
from routing.router import build_failure_outcome

router = APIRouter(
    prefix="/assistants", tags=["Assistants"], dependencies=[create_scope_dependency(ApiScope.ASSISTANTS)]
)

AssistantRunStatus = Literal["answered", "needs_more", "needs_person", "needs_write", "failed"]
_STATUS_REASONS: dict[AssistantRunStatus, str] = {
    "answered": "",
    "needs_more": "The assistant asks a clarifying question.",
    "needs_person": "No answer passed verification.",
    "needs_write": "The assistant requested a write, which requires a conversation. Nothing was changed.",
    "failed": "A model or tool call failed.",
}


def _sanitize_json(value: JsonValue) -> JsonValue:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"Numbers must be finite, not {value}")
    if isinstance(value, list):
        return [_sanitize_json(item) for item in value]
    if isinstance(value, dict):
        return {sanitize_text(name): _sanitize_json(item) for name, item in value.items()}
    return sanitize_text(value) if isinstance(value, str) else value


class AssistantResponse(BaseModel, title="Described"):
    name: str
    input_schema: dict[str, JsonValue]
    output_schema: dict[str, JsonValue] | None


class AssistantListResponse(BaseModel, title="Assistants"):
    assistants: list[AssistantResponse]


class AssistantRunRequest(RequestSchema, title="NewRun"):
    inputs: Annotated[dict[str, JsonValue], AfterValidator(_sanitize_json)] = Field(
        default={}, description="Must match the assistant's input_schema.", examples=[{"message": "Hello"}]
    )
    attachments: UploadList = Field(default=[])
    asker: RequesterSchema | None = None


class UsageResponse(BaseModel, title="Usage"):
    model_calls: int
    prompt_tokens: int
    completion_tokens: int
    tokens: int
    cost_usd: float | None = Field(description="Null if a model's price is not known.")


class AssistantRunResponse(BaseModel, title="Result"):
    status: AssistantRunStatus
    text: str = Field(description="The answer or the clarifying question. Otherwise empty.")
    output: JsonValue = Field(description="The answer as JSON, if the assistant has an output_schema.")
    sources: list[SourceResponse]
    reason: str = Field(description="The reason that there is no answer. Only a team role receives the details.")
    usage: UsageResponse


@router.get("")
async def list_assistants(context: ApiContextDependency) -> AssistantListResponse:
    """List the assistants with the JSON Schemas of their inputs and output."""
    return AssistantListResponse(
        assistants=[
            AssistantResponse(
                name=name, input_schema=build_input_schema(assistant), output_schema=assistant.output_schema
            )
            for name, assistant in context.service.container.config.assistants.items()
        ]
    )


@router.post("/{name}/runs", responses=describe_error_responses(400, 404, 409, 413))
async def run_assistant(context: ApiContextDependency, name: str, body: AssistantRunRequest) -> AssistantRunResponse:
    """Run an assistant once. Only its cost is stored, and no write runs, regardless of permissions."""
    container = context.service.container
    assistant = container.config.assistants.get(name)
    if assistant is None:
        raise ApiError(404, f"Assistant {name[:100]!r} does not exist. GET /api/assistants lists them.", "name")
    requester = context.resolve_requester(body.asker)
    caller = create_caller(
        container.config, context.token.role, requester.id if requester and requester.verified else None
    )
    try:
        await asyncio.to_thread(render_prompt, assistant, body.inputs)
    except InvalidInputsError as error:
        raise ApiError(422, str(error), "inputs") from None
    if not container.gateway.for_assistant(assistant).has_tier("strong"):
        raise ApiError(409, "An assistant requires a strong model. Set DESKHAND_STRONG_MODEL.")
    files = await asyncio.to_thread(parse_attachments, [upload.attachment for upload in body.attachments])
    for index, file in enumerate(files):
        if not file.is_readable:
            raise ApiError(422, f"No text or image can be read from {file.name}.", f"attachments.{index}")

    execution_log = ExecutionLog()
    try:
        outcome = await container.task_runner.invoke_assistant(name, body.inputs, caller, execution_log, files)
        status = _get_run_status(outcome)
    except Exception as error:
        outcome, status = build_failure_outcome(error, execution_log), "failed"
    return _build_run_response(assistant, status, outcome, execution_log, include_details=caller.audience == "team")


def _get_run_status(outcome: RoutingOutcome) -> AssistantRunStatus:
    if outcome.writes:
        return "needs_write"
    return "answered" if outcome.action == "answer" else "needs_person" if outcome.action == "handoff" else "needs_more"


def _build_run_response(
    assistant: AssistantConfig,
    status: AssistantRunStatus,
    outcome: RoutingOutcome,
    execution_log: ExecutionLog,
    *,
    include_details: bool,
) -> AssistantRunResponse:
    decision = Decision("task", outcome, 0.0, (), tuple(execution_log.steps))
    is_json = status == "answered" and assistant.output_schema is not None
    details = outcome.reason if include_details and status in ("needs_person", "failed") else ""
    return AssistantRunResponse(
        status=status,
        text=sanitize_text(outcome.text) if status in ("answered", "needs_more") else "",
        output=_sanitize_json(json.loads(outcome.text)) if is_json else None,
        sources=[SourceResponse(title=hit.title, url=hit.url) for hit in outcome.cited_sources],
        reason=sanitize_text(f"{_STATUS_REASONS[status]} {details}".strip()),
        usage=UsageResponse(
            model_calls=decision.model_call_count,
            prompt_tokens=sum(step.prompt_tokens for step in decision.steps),
            completion_tokens=sum(step.completion_tokens for step in decision.steps),
            tokens=decision.token_count,
            cost_usd=decision.cost_usd,
        ),
    )
