"""Times everyday work through each interface, with a usual history behind it and with ten times that.

    python -m benchmarks.interfaces [--conversations 10000 100000]

The history is that of console.py. `serve` is a process with no model, on SQLite, among loopback stand-ins. A message
or a page is the median of five after one untimed. A command runs once, with `serve` stopped, from its process's start.
"""

import argparse
import asyncio
import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path

import aiohttp

from benchmarks import harness
from benchmarks.console import populate_database
from tests.bot.installation import DESKHAND_EXECUTABLE, HOURS_QUESTION, UNANSWERABLE_QUESTION, Installation

ROUND_COUNT = 5
PAGES = (
    "/conversations/1000",
    "/approvals",
    "/drafts",
    "/filtered",
    "/records",
    "/records/export.csv",
    "/knowledge",
    "/knowledge/faq",
    "/knowledge/proposals",
    "/knowledge/review",
    "/knowledge/gaps",
    "/channels",
    "/audit",
)
COMMANDS = (
    "handoffs",
    "costs",
    "report weekly",
    "records list",
    "learning gaps",
    "export --person customer17@example.org one-person",
    "forget customer17@example.org --yes",
    "backup backup.zip",
    "export everything",
)

Timings = AsyncIterator[tuple[str, float]]


async def measure_seconds(operation: Callable[[], Awaitable[object]]) -> float:
    started_at = time.perf_counter()
    await operation()
    return time.perf_counter() - started_at


async def measure_median_seconds(operation: Callable[[], Awaitable[object]]) -> float:
    return statistics.median([await measure_seconds(operation) for _ in range(ROUND_COUNT + 1)][1:])


async def measure_server(installation: Installation, login_token: str) -> Timings:
    token = await harness.capture_output(
        DESKHAND_EXECUTABLE, "tokens", "add", "benchmark", **installation.build_environment()
    )
    process, senders = await installation.spawn_server(), (f"ada@{number}.example" for number in itertools.count())
    await installation.slack.wait_for_connection()
    jar = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(process.url, cookie_jar=jar, raise_for_status=True) as client:

        async def fetch_path(path: str, **options: object) -> None:
            await (await client.get(path, **options)).read()

        async def ask_by_api(text: str) -> None:
            headers = {"Authorization": f"Bearer {token.strip()}"}
            conversation = await (await client.post("/api/conversations", json={"text": text}, headers=headers)).json()
            await fetch_path(f"/api/conversations/{conversation['id']}/events", headers=headers)

        async def ask_by_email(text: str) -> None:
            await installation.mailbox.time_replies({next(senders): text})

        for name, ask in (("Slack", installation.slack.time_answer), ("Mail", ask_by_email), ("API", ask_by_api)):
            for scenario, text in (("stored answer", HOURS_QUESTION), ("hand-off", UNANSWERABLE_QUESTION)):
                yield f"{name}: {scenario}", await measure_median_seconds(partial(ask, text))
        await fetch_path("/sign-in/link", params={"token": login_token})
        await fetch_path("/?q=tent")  # waits for the search index, which a sign-in starts to build
        for page in PAGES:
            yield f"Console: `{page}`", await measure_median_seconds(partial(fetch_path, page))
    await installation.stop_service()


async def measure_commands(installation: Installation) -> Timings:
    def run_command(command: str, home: Path = installation.home) -> Awaitable[str]:
        return harness.capture_output(DESKHAND_EXECUTABLE, *command.split(), DESKHAND_HOME=str(home))

    for command in COMMANDS:
        yield f"`deskhand {command}`", await measure_seconds(partial(run_command, command))
    yield (
        "`deskhand restore backup.zip`",
        await measure_seconds(partial(run_command, "restore backup.zip", installation.home / "restored")),
    )


async def main(sizes: list[int]) -> None:
    rows = defaultdict(list)
    for size in sizes:
        with harness.use_scratch_directory() as directory:
            async with harness.create_installation(directory / "home", load_demo_corpus=True) as installation:
                for timings in (
                    measure_server(installation, populate_database(installation.database, size)),
                    measure_commands(installation),
                ):
                    async for name, elapsed_seconds in timings:
                        rows[name].append(
                            f"{1000 * elapsed_seconds:,.0f} ms" if elapsed_seconds < 1 else f"{elapsed_seconds:.1f} s"
                        )
    harness.print_header("Work", *(f"{size:,} conversations" for size in sizes))
    for name, cells in rows.items():
        harness.print_row(name, *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--conversations", type=int, nargs="+", default=[10_000, 100_000])
    asyncio.run(main(parser.parse_args().conversations))
