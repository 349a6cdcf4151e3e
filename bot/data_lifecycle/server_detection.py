"""Detects whether `deskhand serve` is running on the database."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout
from sqlmodel import Session, col, func, select

from bot.db.cluster import HEARTBEAT_TIMEOUT_SECONDS
from bot.db.models.cluster import ClusterNode


@contextmanager
def detect_running_server(session: Session, home: Path) -> Iterator[bool]:
    """Yield whether a server is running. `session` must be a write session.

    If none is, none can start until both the transaction and the block have ended.
    """
    if session.get_bind().dialect.name == "postgresql":
        is_alive = col(ClusterNode.heartbeat_at) >= func.clock_timestamp() - timedelta(
            seconds=HEARTBEAT_TIMEOUT_SECONDS
        )
        yield session.exec(select(ClusterNode.id).where(is_alive)).first() is not None
        return
    lock = FileLock(home / "serve.lock", blocking=False)
    with ExitStack() as stack:
        with suppress(Timeout):
            stack.enter_context(lock)
        yield not lock.is_locked
