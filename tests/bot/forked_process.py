"""Runs `deskhand` commands in processes forked from a server that has already imported the application.

Each is a real process with its own environment, signals and exit code, but it skips several seconds of imports.
"""

import asyncio
import io
import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["__main__", "tests.bot.preload"])


class ForkedProcess:
    """The part of `asyncio.subprocess.Process` that tests use."""

    def __init__(self, process, stdout, stderr):
        self._process = process
        self.pid, self.stdout, self.stderr = process.pid, stdout, stderr

    @property
    def returncode(self):
        return self._process.exitcode

    async def wait(self):
        while self.returncode is None:
            await asyncio.sleep(0.01)
        return self.returncode

    async def communicate(self):
        stdout, stderr, _ = await asyncio.gather(self.stdout.read(), self.stderr.read(), self.wait())
        return stdout, stderr

    def send_signal(self, signal_number):
        if self.returncode is None:
            with suppress(ProcessLookupError):  # the fork server reports an exit after it has reaped the process
                os.kill(self.pid, signal_number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


async def fork_command(arguments, environment, stdin_text="", patches=None):
    """Start `deskhand` with `arguments` and the variables in `environment`.

    `patches` maps dotted names, such as those of timeout constants, to their values in the new process.
    """
    (stdout_reader, stdout_writer), (stderr_reader, stderr_writer) = _CONTEXT.Pipe(False), _CONTEXT.Pipe(False)
    process = _CONTEXT.Process(
        target=_run_command,
        args=(arguments, dict(environment), Path.cwd(), stdin_text, patches or {}, stdout_writer, stderr_writer),
    )
    with stdout_writer, stderr_writer:
        await asyncio.to_thread(process.start)
    return ForkedProcess(process, await _open_stream(stdout_reader), await _open_stream(stderr_reader))


async def _open_stream(pipe):
    stream = asyncio.StreamReader(limit=2**24)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(stream), pipe)
    return stream


def _run_command(arguments, environment, working_directory, stdin_text, patches, stdout_pipe, stderr_pipe):
    from bot.cli.app import main

    for name, pipe in (("stdout", stdout_pipe), ("stderr", stderr_pipe)):
        descriptor = os.dup2(pipe.fileno(), getattr(sys, name).fileno())
        setattr(sys, name, os.fdopen(descriptor, "w", buffering=1, closefd=False))
    for name in os.environ.keys() - environment.keys():
        if not name.startswith("LITELLM_"):  # set by importing routing.models.sdk
            del os.environ[name]
    os.environ.update(environment)
    os.chdir(working_directory)
    sys.stdin, sys.argv = io.StringIO(stdin_text), ["deskhand", *arguments]
    for target, value in patches.items():
        patch(target, value).start()
    main()
