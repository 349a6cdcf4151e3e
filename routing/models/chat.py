"""Provider-independent types for chat messages, requests and completions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

ModelTier = Literal["cheap", "strong"]


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, object]
    """A JSON Schema."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """The model's raw output, which may be invalid JSON."""


@dataclass(frozen=True, slots=True)
class ChatMessage:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    image_urls: tuple[str, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    reasoning: str = field(default="", repr=False)
    """Opaque provider state. Send it back unchanged with the message on later turns, and never display it."""


@dataclass(frozen=True, slots=True)
class ModelSpec:
    name: str
    """litellm's name for the model, or the name that the server at `url` uses."""
    url: str | None = None
    api_key: str = field(default="", repr=False)
    """Overrides the provider's environment variable."""
    is_url_inherited: bool = False
    """`url` and `api_key` belong to the tier's first model, and do not apply if `name` starts with a provider."""


@dataclass(frozen=True, slots=True)
class CompletionRequest:
    messages: tuple[ChatMessage, ...]
    tools: tuple[ToolSpec, ...] = ()
    schema: type[BaseModel] | None = None
    temperature: float | None = None


@dataclass(frozen=True, slots=True)
class Completion:
    message: ChatMessage
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    failure: str = ""
    """Why `message` must not be used, such as "was truncated". Its tokens are still billed."""
