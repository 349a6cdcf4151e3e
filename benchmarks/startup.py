"""Measure the total process time of `deskhand --help`, and of one `deskhand ask` with no model.

    python -m benchmarks.startup DATA_DIRECTORY [--runs 10] [--homes DIRECTORY] [--vectors HOME]

The first run is a warm-up. It compiles the bytecode, as installing does, even if PYTHONDONTWRITEBYTECODE is set, and it
fills the page cache. Each `ask` uses a different question from the suite.
"""

import argparse
import asyncio
import statistics
import time
from collections.abc import Sequence

from benchmarks import harness, homes
from tests.bot.installation import DESKHAND_EXECUTABLE

HELP_TARGET_SECONDS, ASK_TARGET_SECONDS = 0.3, 2


async def measure_commands(
    name: str, target_seconds: float, commands: Sequence[Sequence[str]], **environment: str
) -> None:
    durations = []
    for arguments in commands:
        started_at = time.perf_counter()
        await harness.capture_output(DESKHAND_EXECUTABLE, *arguments, **environment)
        durations.append(time.perf_counter() - started_at)
    median = statistics.median(durations[1:])
    harness.print_row(
        name,
        f"median {median:.2f} s, worst {max(durations[1:]):.2f} s",
        f"≤ {target_seconds} s",
        f"{median / target_seconds:.2f}",
    )


async def main(options: argparse.Namespace) -> None:
    with harness.use_scratch_directory():
        homes_by_suite = {
            suite: homes.copy_home(await homes.prepare_home(suite, options)) for suite in ("banking", "aws-docs")
        }
        harness.print_header("Command", "Result", "Target", "Ratio to target")
        await measure_commands("`deskhand --help`", HELP_TARGET_SECONDS, [["--help"]] * (options.runs + 1))
        for suite, home in homes_by_suite.items():
            ask_commands = [
                ["ask", text]
                for text in harness.load_suite_questions(options.data / "suites" / suite)[: options.runs + 1]
            ]
            await measure_commands(
                f"`deskhand ask`, {suite}", ASK_TARGET_SECONDS, ask_commands, DESKHAND_HOME=str(home)
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=harness.to_absolute_path, help="the directory that contains suites/")
    parser.add_argument("--runs", type=int, default=10)
    homes.add_options(parser)
    asyncio.run(main(parser.parse_args()))
