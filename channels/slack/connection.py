"""The Socket Mode connection, with reconnection and in-order dispatch.

The SDK's client is not used: it retries an expired URL at a fixed interval, closes the old socket before it opens the
new one, handles envelopes out of order and does not report that events were missed.
"""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from itertools import compress

import aiohttp
from boltons.iterutils import backoff_iter

from channels.errors import ChannelError, RetryableError
from channels.slack.api import SlackWebApi
from channels.slack.wire import SocketUrlResponse

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 10.0
BACKOFF_RESET_SECONDS = 10
"""The backoff is reset after a socket has stayed open this long."""
DRAIN_TIMEOUT_SECONDS = 15
MAX_ENVELOPES_PER_BATCH = 100
_MIN_RETRY_DELAY_SECONDS = 0.1
_MAX_RETRY_DELAY_SECONDS = 30
_NOT_CONNECTED_MESSAGE = "Not connected to Slack."

WebSocket = aiohttp.ClientWebSocketResponse
JsonObject = dict[str, object]
EnvelopeDispatcher = Callable[[list[JsonObject]], Awaitable[list[bool]]]
"""Handles a batch of envelope payloads, and returns for each whether to acknowledge it."""


def iter_backoff_delays() -> Iterator[float]:
    yield from backoff_iter(_MIN_RETRY_DELAY_SECONDS, _MAX_RETRY_DELAY_SECONDS, count="repeat", jitter=0.25)


class SocketModeConnection:
    def __init__(self, api: SlackWebApi) -> None:
        self._api = api
        self._socket: WebSocket | None = None
        self._is_listening = False
        self._last_error = _NOT_CONNECTED_MESSAGE

    @property
    def connection_error(self) -> str | None:
        return None if self._is_listening and self._socket and not self._socket.closed else self._last_error

    async def receive_forever(
        self,
        dispatch: EnvelopeDispatcher,
        *,
        on_connect: Callable[[], Awaitable[None]],
        on_disconnect: Callable[[], None],
    ) -> None:
        """Pass received envelopes to `dispatch` until cancelled.

        `on_disconnect` and `on_connect` mark the start and end of each period in which events may have been missed.
        """
        self._socket = await self._open_socket()
        drain_tasks: set[asyncio.Task[None]] = set()
        try:
            await on_connect()
            self._is_listening = True
            delays = iter_backoff_delays()
            while True:
                self._last_error = "The connection to Slack was lost. Reconnecting."
                old_socket, connected_at = self._socket, time.monotonic()
                is_graceful_disconnect = await _process_envelopes(old_socket, dispatch)
                if time.monotonic() - connected_at > BACKOFF_RESET_SECONDS:
                    delays = iter_backoff_delays()
                if not is_graceful_disconnect:
                    on_disconnect()
                # Slack refreshes sockets every few hours. No event is lost if the old and new sockets overlap.
                drain_tasks.add(drain_task := asyncio.create_task(_drain_socket(old_socket, dispatch)))
                drain_task.add_done_callback(drain_tasks.discard)
                self._socket = await self._reopen_socket(delays)
                if not is_graceful_disconnect or old_socket.closed:
                    on_disconnect()
                    await on_connect()
        finally:
            self._is_listening, self._last_error = False, _NOT_CONNECTED_MESSAGE
            for task in drain_tasks:
                task.cancel()
            await asyncio.gather(self._socket.close(), *drain_tasks, return_exceptions=True)

    async def _reopen_socket(self, delays: Iterator[float]) -> WebSocket:
        min_delay_seconds = 0.0
        while True:
            await asyncio.sleep(max(next(delays), min_delay_seconds))
            try:
                return await self._open_socket()
            except ChannelError as error:
                if self._last_error != str(error):
                    log.warning("%s", error)
                self._last_error = str(error)
                min_delay_seconds = (error.retry_after_seconds or 0) if isinstance(error, RetryableError) else 0

    async def _open_socket(self) -> WebSocket:
        response = await self._api.call_method("apps.connections.open", SocketUrlResponse)
        try:
            return await self._api.session.ws_connect(
                response.url,
                heartbeat=HEARTBEAT_SECONDS,
                proxy=self._api.client.proxy,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )
        except (aiohttp.ClientError, OSError) as error:
            # The error's message would expose the ticket in the URL.
            raise RetryableError(
                f"Cannot open Slack's WebSocket ({type(error).__name__}). Check that the network allows WebSockets."
            ) from None


async def _process_envelopes(socket: WebSocket, dispatch: EnvelopeDispatcher) -> bool:
    """Dispatch envelopes in order, in batches. Return True if Slack sent a disconnect warning."""
    envelope_queue: asyncio.Queue[tuple[object, JsonObject] | None] = asyncio.Queue()
    receive_task = asyncio.create_task(_enqueue_envelopes(socket, envelope_queue))
    try:
        while True:
            batch = [await envelope_queue.get()]
            batch += [
                envelope_queue.get_nowait() for _ in range(min(envelope_queue.qsize(), MAX_ENVELOPES_PER_BATCH - 1))
            ]
            envelopes = [envelope for envelope in batch if envelope]
            ack_flags = await dispatch([payload for _, payload in envelopes])
            with suppress(aiohttp.ClientError, OSError):
                for envelope_id, _ in compress(envelopes, ack_flags):
                    await socket.send_json({"envelope_id": envelope_id})
            if batch[-1] is None:
                return await receive_task
    finally:
        receive_task.cancel()


async def _enqueue_envelopes(
    socket: WebSocket, envelope_queue: asyncio.Queue[tuple[object, JsonObject] | None]
) -> bool:
    try:
        with suppress(aiohttp.ClientError, OSError):
            async for frame in socket:
                try:
                    envelope = json.loads(frame.data) if frame.type is aiohttp.WSMsgType.TEXT else None
                except ValueError:
                    continue
                match envelope:
                    case {"type": "disconnect"}:
                        return True
                    case {"envelope_id": envelope_id, "payload": dict(payload)}:
                        envelope_queue.put_nowait((envelope_id, payload))
        return False
    finally:
        envelope_queue.put_nowait(None)


async def _drain_socket(socket: WebSocket, dispatch: EnvelopeDispatcher) -> None:
    async with socket:
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_TIMEOUT_SECONDS):
                while await _process_envelopes(socket, dispatch):
                    pass
