"""Keys and values of the completion cache."""

import hashlib
import json
from dataclasses import asdict
from typing import Literal, Protocol

from pydantic import TypeAdapter

from routing.models.chat import ChatMessage, CompletionRequest, ModelSpec
from routing.models.structured import get_json_schema

CacheKind = Literal["static", "user"]
"""A "user" entry may hold users' text, so erasure and retention delete it. A "static" entry holds none."""

_MESSAGE_ADAPTER = TypeAdapter(ChatMessage)


class ModelCache(Protocol):
    async def get_completion(self, key: str) -> str | None: ...

    async def put_completion(self, key: str, value: str) -> None: ...


def build_cache_key(kind: CacheKind, model: ModelSpec, request: CompletionRequest) -> str:
    identity = [
        model.name,
        model.url,
        [asdict(message) for message in request.messages],
        [(tool.name, tool.description, dict(tool.parameters)) for tool in request.tools],
        request.schema and (request.schema.__name__, get_json_schema(request.schema)),
        request.temperature,
    ]
    return f"{kind}:{hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()}"


def get_cache_kind(key: str) -> CacheKind:
    return "static" if key.startswith("static:") else "user"


def serialize_message(message: ChatMessage) -> str:
    return json.dumps(asdict(message))


def deserialize_message(value: str) -> ChatMessage:
    return _MESSAGE_ADAPTER.validate_python(json.loads(value))
