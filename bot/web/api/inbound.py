"""Submits contact form and API events to the inbox."""

from sqlalchemy.exc import IntegrityError, NoResultFound

from bot.service import Service
from channels.messages import ActionEvent, Message
from channels.web.channel import WebChannel


def get_web_channel(service: Service) -> WebChannel:
    channel = service.channels["web"]
    assert isinstance(channel, WebChannel)
    return channel


async def submit_event(service: Service, event: Message | ActionEvent) -> None:
    try:
        await get_web_channel(service).receive_event(event)
    except IntegrityError, NoResultFound:
        # Another process concurrently stored a duplicate or erased the conversation. The retry detects that.
        await get_web_channel(service).receive_event(event)
