"""Measures the CPU time of triage in a burst and when idle, on the synthetic conversations of console.py.

python benchmarks/triage.py [CONVERSATIONS]
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from console import populate_database
from sqlmodel import delete, func, select

from bot.config.settings import Settings
from bot.container import Container
from bot.db.models.triage import ConversationTag, Triage
from bot.handoffs.actions import HandoffActions
from bot.triage.job import TriageJob

MAX_CPU_MILLISECONDS = 2
IDLE_POLL_COUNT = 200
CONFIG = """
[desk.categories.billing]
keywords = ["invoice", "refund", "payment"]
[desk.categories.shipping]
keywords = ["parcel", "delivery"]
[triage]
recent_hours = 100_000
[triage.rules.tents]
when.keywords = ["tent"]
tag = ["tents"]
"""


async def measure_cpu_milliseconds(job: TriageJob, poll_count: int = 1) -> float:
    started_at = time.process_time()
    for _ in range(poll_count):
        await job.run_once()
    return 1000 * (time.process_time() - started_at) / poll_count


async def main(conversation_count: int) -> bool:
    with tempfile.TemporaryDirectory() as home:
        settings = Settings.model_construct(home=Path(home))
        settings.config_path.write_text(CONFIG)
        container = Container(settings)
        database = container.database
        populate_database(database, conversation_count)
        await database.run_write(lambda session: session.exec(delete(Triage)))
        job = TriageJob(container, HandoffActions(), {})
        milliseconds_per_conversation = await measure_cpu_milliseconds(job) / conversation_count
        with database.open_read_session() as session:
            triaged_count, tagged_count = (
                session.exec(select(func.count()).select_from(table)).one() for table in (Triage, ConversationTag)
            )
        print(f"{triaged_count:,} of {conversation_count:,} conversations triaged, {tagged_count:,} tagged")
        print(f"CPU per conversation: {milliseconds_per_conversation:.2f} ms")
        print(f"Idle poll: {await measure_cpu_milliseconds(job, IDLE_POLL_COUNT):.2f} ms")
        restarted_job = TriageJob(container, HandoffActions(), {})
        print(f"First poll after a restart: {await measure_cpu_milliseconds(restarted_job):.0f} ms")
        return triaged_count == conversation_count and milliseconds_per_conversation < MAX_CPU_MILLISECONDS


if __name__ == "__main__":
    if not asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 20_000)):
        sys.exit(f"Triage is incomplete or exceeds {MAX_CPU_MILLISECONDS} ms of CPU per conversation.")
