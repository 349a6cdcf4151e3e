from typing import Literal

from pydantic import BaseModel

from routing.models.chat import ChatMessage, ToolSpec
from routing.models.gateway import ModelGateway, TierConfig

MESSAGES = (ChatMessage("system", "You are a support agent."), ChatMessage("user", "Can I return order 7?"))
GET_ORDER = ToolSpec(
    "get_order",
    "Get an order.",
    {
        "type": "object",
        "properties": {"id": {"type": "string"}, "note": {"anyOf": [{"type": "string"}, {"type": "null"}]}},
        "required": ["id"],
    },
)


class SampleVerdict(BaseModel):
    support: Literal["full", "none"]
    quotes: list[str] = []


class MemoryLedger:
    def __init__(self):
        self.calls = []

    async def get_tokens_today(self):
        return sum(call.token_count for call in self.calls)

    async def record_usage(self, tier, call):
        self.calls.append(call)


class MemoryCache:
    def __init__(self):
        self.entries = {}

    async def get_completion(self, key):
        return self.entries.get(key)

    async def put_completion(self, key, value):
        self.entries[key] = value


def create_gateway(*models, timeout_seconds=60, **options):
    gateway = ModelGateway({"cheap": TierConfig(models, timeout_seconds)}, MemoryLedger(), **options)
    gateway.load_models()
    return gateway
