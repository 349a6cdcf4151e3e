"""Runs `serve` processes and restarts them when they exit. Linux only, since it reads /proc."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TextIO

from tests.bot.installation import DESKHAND_EXECUTABLE, wait_until

_RESTART_DELAY_SECONDS = 1
_STARTUP_TIMEOUT_SECONDS = 300


type CommandStarter = Callable[[Sequence[str], Mapping[str, str]], Awaitable[asyncio.subprocess.Process]]


async def start_executable(arguments: Sequence[str], environment: Mapping[str, str]) -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        DESKHAND_EXECUTABLE, *arguments, env=environment, stderr=asyncio.subprocess.PIPE, limit=2**24
    )


class SupervisedProcess:
    def __init__(self, environment: Mapping[str, str], log_file: TextIO, start_command: CommandStarter) -> None:
        self.process: asyncio.subprocess.Process | None = None
        self.is_ready = False
        self.log_line_count = 0
        self.unplanned_exits: list[str] = []
        """The last log line before each unplanned exit."""
        self._environment = environment
        self._log_file = log_file
        self._start_command = start_command
        self._was_killed = False

    async def run_supervised(self) -> None:
        while True:
            self.process = process = await self._start_command(["serve"], os.environ | self._environment)
            self._was_killed, line = False, ""
            try:
                async for raw_line in process.stderr:
                    line = raw_line.decode(errors="replace").rstrip()
                    print(time.strftime("%X"), process.pid, line, file=self._log_file, flush=True)
                    self.log_line_count += 1
                    self.is_ready |= "/healthz" in line and not self._was_killed
                await process.wait()
            finally:
                self.is_ready = False
                if process.returncode is None:
                    process.kill()
                    await process.wait()
            if not self._was_killed:
                self.unplanned_exits.append(line)
            await asyncio.sleep(_RESTART_DELAY_SECONDS)

    def kill_process(self) -> None:
        self.is_ready, self._was_killed = False, True
        self.process.kill()

    def get_rss_megabytes(self) -> float | None:
        with suppress(OSError, IndexError):
            return (
                int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0]) / 976.5625
            )
        return None

    def has_port(self, port: int) -> bool:
        """Return whether the process owns the TCP connection whose local port is `port`."""
        proc_directory, open_files = Path(f"/proc/{self.process.pid}"), set()
        with suppress(OSError):
            for descriptor in (proc_directory / "fd").iterdir():
                with suppress(OSError):
                    open_files.add(descriptor.readlink().name)
            connections = map(str.split, (proc_directory / "net/tcp").read_text().splitlines())
            return any(row[1].endswith(f":{port:04X}") and f"socket:[{row[9]}]" in open_files for row in connections)
        return False


class ProcessGroup:
    def __init__(self, server_processes: Sequence[SupervisedProcess]) -> None:
        self.processes = server_processes

    async def wait_until_ready(self) -> None:
        await wait_until(
            lambda: all(server_process.is_ready for server_process in self.processes), _STARTUP_TIMEOUT_SECONDS
        )

    def find_by_client_port(self, port: int) -> SupervisedProcess | None:
        return next((server_process for server_process in self.processes if server_process.has_port(port)), None)

    @property
    def log_line_count(self) -> int:
        return sum(server_process.log_line_count for server_process in self.processes)


@asynccontextmanager
async def supervise_processes(
    environments: Sequence[Mapping[str, str]], log_file: TextIO, start_command: CommandStarter
) -> AsyncIterator[ProcessGroup]:
    process_group = ProcessGroup(
        [SupervisedProcess(environment, log_file, start_command) for environment in environments]
    )
    supervisors = [asyncio.create_task(server_process.run_supervised()) for server_process in process_group.processes]
    try:
        await process_group.wait_until_ready()
        yield process_group
    finally:
        for supervisor in supervisors:
            supervisor.cancel()
        await asyncio.gather(*supervisors, return_exceptions=True)
