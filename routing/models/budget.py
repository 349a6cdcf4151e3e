"""The daily token budget."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Protocol

from routing.errors import ModelUnavailableError
from routing.execution_log import ExecutionStep
from routing.models.chat import CompletionRequest, ModelTier

DEFAULT_DAILY_TOKENS = 20_000_000
"""2,000 messages of 5,000 tokens and 100 tasks of 30,000 make 13 million. The rest is for escalations and peaks."""

_BYTES_PER_TOKEN = 4
_ESTIMATED_IMAGE_TOKENS = 1000
_ESTIMATED_COMPLETION_TOKENS = 500


class UsageLedger(Protocol):
    async def get_tokens_today(self) -> int: ...

    async def record_usage(self, tier: ModelTier, call: ExecutionStep) -> None: ...


class TokenReservations:
    """The estimated token count of this process's in-flight calls."""

    def __init__(self) -> None:
        self._token_count = 0

    @asynccontextmanager
    async def reserve_tokens(self, token_count: int, ledger: UsageLedger, daily_tokens: int) -> AsyncIterator[None]:
        """Record the call in `ledger` before leaving the block, so that its tokens are never uncounted."""
        in_flight_tokens = self._token_count
        self._token_count += token_count  # before the first await, so that concurrent calls see it
        try:
            if await ledger.get_tokens_today() + in_flight_tokens >= daily_tokens:
                raise ModelUnavailableError(
                    f"Today's budget of {daily_tokens:,} tokens is spent. Raise models.daily_tokens in deskhand.toml."
                )
            yield
        finally:
            self._token_count -= token_count


def estimate_tokens(request: CompletionRequest) -> int:
    texts = [
        *(message.text for message in request.messages),
        *(call.arguments for message in request.messages for call in message.tool_calls),
        *(f"{tool.description}{tool.parameters}" for tool in request.tools),
    ]
    byte_count = sum(len(text.encode(errors="replace")) for text in texts)
    image_count = sum(len(message.image_urls) for message in request.messages)
    return byte_count // _BYTES_PER_TOKEN + image_count * _ESTIMATED_IMAGE_TOKENS + _ESTIMATED_COMPLETION_TOKENS
