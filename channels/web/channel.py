"""The `Channel` implementation for the web. Nothing is pushed: requesters fetch replies marked sent in the outbox."""

import asyncio
from collections.abc import Awaitable, Callable

from channels.errors import RetryableError
from channels.messages import ActionEvent, ChannelName, Destination, Message
from channels.outgoing import OutgoingMessage
from channels.protocol import CheckResult, DeliveryReceipt, EventSink, ProcessingStatus


class WebChannel:
    def __init__(self, form_url: str | None) -> None:
        self.form_url = form_url
        """None if the contact form is disabled."""
        self._inbox: EventSink | None = None

    @property
    def name(self) -> ChannelName:
        return "web"

    @property
    def connection_error(self) -> str | None:
        return None if self._inbox else "Deskhand is starting or stopping."

    async def listen_for_events(self, inbox: EventSink) -> None:
        self._inbox = inbox
        try:
            await asyncio.Event().wait()
        finally:
            self._inbox = None

    async def receive_event(self, event: Message | ActionEvent) -> None:
        """Commit `event`, or raise RetryableError if the channel is not listening."""
        if self._inbox is None:
            raise RetryableError(f"{self.connection_error} Try again in a moment.")
        await self._inbox.receive_events([event])

    async def enrich_message(self, message: Message, *, starts_conversation: bool) -> Message:
        return message

    def predict_message_id(self, outgoing_id: str) -> str:
        return f"reply:{outgoing_id}"

    async def send_message(
        self, outgoing: OutgoingMessage, *, in_doubt: bool, before_send: Callable[[], Awaitable[None]]
    ) -> DeliveryReceipt:
        await before_send()
        return DeliveryReceipt(id=self.predict_message_id(outgoing.id), thread=outgoing.to)

    async def mark_status(self, message: Message, progress: ProcessingStatus) -> None:
        """Do nothing, because the requester's page and event stream read the status from the database."""

    async def check_connections(self, handoff_destination: Destination | None) -> list[CheckResult]:
        return (
            [CheckResult(subject="Contact form", ok=True, detail=f"It is at {self.form_url}.")] if self.form_url else []
        )

    async def close(self) -> None:
        """Do nothing, because this channel has no connection."""
