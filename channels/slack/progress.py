"""The reaction shown on a requester's post while the bot processes it."""

import asyncio
import logging

from channels.errors import ChannelError
from channels.slack.api import SlackRejectionError, SlackWebApi
from channels.slack.wire import SlackPayload

log = logging.getLogger(__name__)

REACTION = "eyes"


class ProgressReactions:
    def __init__(self, api: SlackWebApi) -> None:
        self._api = api
        self._add_tasks: dict[tuple[str, str], asyncio.Task[bool]] = {}

    async def add_reaction(self, channel: str, ts: str) -> None:
        if (channel, ts) not in self._add_tasks:
            self._add_tasks[channel, ts] = asyncio.create_task(self._send_reaction("reactions.add", channel, ts))
        # Shielded, so that `remove_reaction` can await the result even if this caller is cancelled.
        await asyncio.shield(self._add_tasks[channel, ts])

    async def remove_reaction(self, channel: str, ts: str) -> None:
        add_task = self._add_tasks.pop((channel, ts), None)
        if add_task and await add_task:
            await self._send_reaction("reactions.remove", channel, ts)

    async def _send_reaction(self, method: str, channel: str, ts: str) -> bool:
        """Call `method`, and return False only if it definitely had no effect."""
        try:
            await self._api.call_method(method, SlackPayload, channel=channel, timestamp=ts, name=REACTION)
        except ChannelError as error:
            log.debug("%s", error)
            return not isinstance(error, SlackRejectionError) or error.code == "already_reacted"
        return True
