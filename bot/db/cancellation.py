"""Cancels a coroutine when a database condition becomes false, which works across processes."""

import asyncio
from collections.abc import Callable, Coroutine

from sqlmodel import Session

from bot.db.database import Database

POLL_INTERVAL_SECONDS = 0.25


async def run_while[T](
    database: Database,
    condition: Callable[[Session], bool],
    operation: Coroutine[object, object, T],
    poll_interval_seconds: float = POLL_INTERVAL_SECONDS,
) -> T | None:
    """Return the result of `operation`, or cancel it and return None once `condition` is false."""
    task = asyncio.create_task(operation)
    try:
        while not (await asyncio.wait([task], timeout=poll_interval_seconds))[0]:
            if not await database.run_query(condition):
                return None
        return task.result()
    finally:
        task.cancel()
