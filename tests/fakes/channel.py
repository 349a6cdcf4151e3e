"""An in-memory channel that `bot` does not know. It declares no capabilities, so it has the defaults."""

import asyncio
from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

from channels.capabilities import ChannelCapabilities
from channels.messages import Destination, Message, Person
from channels.protocol import DeliveryReceipt


class InMemoryThread(Destination):
    channel: Literal["memory"] = "memory"
    thread_id: str

    capabilities = ChannelCapabilities(display_name="the in-memory channel")


def build_message(text, thread_id="1", sender_id="ada", **fields):
    """Build a message that continues the thread `thread_id`. `fields` override the other `Message` fields."""
    defaults = {
        "id": f"memory:{uuid4().hex}",
        "references": (f"memory:thread:{thread_id}",),
        "sender": Person(id=sender_id),
        "sent_at": datetime.now(UTC),
        "reply_to": InMemoryThread(thread_id=thread_id),
    }
    return Message(text=text, **defaults | fields)


class InMemoryChannel:
    name = "memory"

    def __init__(self):
        self.sent_messages = []
        self._inbox = None

    @property
    def connection_error(self):
        return None if self._inbox else "It is not listening yet."

    async def receive_message(self, message):
        await self._inbox.receive_events([message])

    def list_replies(self, thread_id="1"):
        return [message.content.text for message in self.sent_messages if message.to.thread_id == thread_id]

    async def listen_for_events(self, inbox):
        self._inbox = inbox
        await asyncio.Future()

    async def enrich_message(self, message, *, starts_conversation):
        return message

    def predict_message_id(self, outgoing_id):
        return f"memory:{outgoing_id}"

    async def send_message(self, outgoing, *, in_doubt, before_send):
        await before_send()
        if all(message.id != outgoing.id for message in self.sent_messages):
            self.sent_messages.append(outgoing)
        return DeliveryReceipt(id=self.predict_message_id(outgoing.id), thread=outgoing.to)

    async def mark_status(self, message, progress):
        pass

    async def check_connections(self, handoff_destination):
        return []

    async def close(self):
        self._inbox = None
