"""The model call that verifies text. It is separate from the call that wrote the text."""

import json
from collections.abc import Mapping

from pydantic import BaseModel

from routing.errors import UnqualifiedModelError
from routing.execution_log import ExecutionLog
from routing.models.chat import ChatMessage
from routing.models.gateway import ModelGateway


def build_messages(prompt: str, data: Mapping[str, object]) -> list[ChatMessage]:
    """Build a prompt with `data` as JSON, so that text inside it cannot imitate a delimiter."""
    return [ChatMessage("system", prompt), ChatMessage("user", json.dumps(data, ensure_ascii=False))]


async def call_verifier[T: BaseModel](
    gateway: ModelGateway, messages: list[ChatMessage], schema: type[T], execution_log: ExecutionLog
) -> T:
    """Call the cheap tier, or the strong tier if the cheap one is missing or unqualified. May raise ModelError."""
    if gateway.has_tier("cheap"):
        try:
            return await gateway.complete_structured("cheap", messages, schema, execution_log, requires_qualified=True)
        except UnqualifiedModelError:
            if not gateway.has_tier("strong"):
                raise
    return await gateway.complete_structured("strong", messages, schema, execution_log, requires_qualified=True)
