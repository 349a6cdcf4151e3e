"""Polls the database for conversation changes, because another process may be making them.

One query per interval serves all of this process's streams. Polling stops while there are no subscribers.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlmodel import Session

from bot.corpus.repository import split_batches
from bot.db.database import Database
from bot.web.api.transcripts import StatusSnapshot, load_snapshots

log = logging.getLogger(__name__)

ACTIVE_POLL_INTERVAL_SECONDS = 0.05
IDLE_POLL_INTERVAL_SECONDS = 0.5

SnapshotQueue = asyncio.Queue[StatusSnapshot | None]
"""None ends the stream: the conversation was erased, or the query failed."""


class ChangePoller:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._subscribers: defaultdict[int, dict[SnapshotQueue, StatusSnapshot | None]] = defaultdict(dict)
        self._poll_requested = asyncio.Event()
        self._poll_task: asyncio.Task[None] | None = None

    @contextmanager
    def subscribe_to_changes(self, conversation_id: int) -> Iterator[SnapshotQueue]:
        """Yield a queue of snapshots, starting with the current state."""
        queue = SnapshotQueue()
        self._subscribers[conversation_id][queue] = None
        if self._poll_task is None or self._poll_task.done():
            self._poll_task = asyncio.create_task(self._poll_while_subscribed())
        self.request_poll(conversation_id)
        try:
            yield queue
        finally:
            del self._subscribers[conversation_id][queue]
            if not self._subscribers[conversation_id]:
                del self._subscribers[conversation_id]

    def request_poll(self, conversation_id: int) -> None:
        """Poll immediately, because this process has changed the conversation."""
        if conversation_id in self._subscribers:
            self._poll_requested.set()

    async def _poll_while_subscribed(self) -> None:
        while conversation_ids := list(self._subscribers):
            self._poll_requested.clear()
            # Copy the queues first, so that a subscriber added during the query cannot receive a stale snapshot.
            queues_by_conversation = {
                conversation_id: list(self._subscribers[conversation_id]) for conversation_id in conversation_ids
            }
            try:
                snapshots = await self._database.run_read(_load_snapshots_in_batches, conversation_ids)
            except Exception:
                log.exception("Failed to poll %d conversations for event streams", len(conversation_ids))
                snapshots = {}
            for conversation_id, queues in queues_by_conversation.items():
                self._publish_snapshot(conversation_id, queues, snapshots.get(conversation_id))
            is_working = any(snapshot.status == "working" for snapshot in snapshots.values())
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    self._poll_requested.wait(),
                    ACTIVE_POLL_INTERVAL_SECONDS if is_working else IDLE_POLL_INTERVAL_SECONDS,
                )

    def _publish_snapshot(
        self, conversation_id: int, queues: list[SnapshotQueue], snapshot: StatusSnapshot | None
    ) -> None:
        last_snapshots = self._subscribers.get(conversation_id, {})
        for queue in queues:
            if queue in last_snapshots and (snapshot is None or snapshot != last_snapshots[queue]):
                last_snapshots[queue] = snapshot
                queue.put_nowait(snapshot)


def _load_snapshots_in_batches(session: Session, conversation_ids: list[int]) -> dict[int, StatusSnapshot]:
    return {
        conversation_id: snapshot
        for batch in split_batches(conversation_ids)
        for conversation_id, snapshot in load_snapshots(session, batch).items()
    }
