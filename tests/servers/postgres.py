"""Runs PostgreSQL and PgBouncer on loopback, each in a temporary directory."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg

from bot.db.database import Database

_SERVER_USER = "nobody" if os.geteuid() == 0 else None  # neither server runs as root


def _find_program(name):
    """Return the path of the program `name`. Debian installs the server programs outside PATH."""
    path = (
        shutil.which(name)
        or shutil.which(name, path="/usr/sbin")
        or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    )
    assert path, f"{name} is not installed. See .ci/run for the installation command."
    return path


def _find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        return probe_socket.getsockname()[1]


class PostgresServer:
    def __init__(self, directory, durable):
        self._directory = directory
        self._names = (f"deskhand{number}" for number in itertools.count())
        self.port = _find_free_port()
        self._options = f"-h 127.0.0.1 -p {self.port} -k {directory} -c fsync={durable} -c max_connections=200"
        if _SERVER_USER:
            shutil.chown(directory, _SERVER_USER)
        self._run_program("initdb", "--username=deskhand", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def get_url(self, name):
        return f"postgresql://deskhand@127.0.0.1:{self.port}/{name}"

    def create_database(self, template="migrated"):
        name = next(self._names)
        self.execute_statement(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.get_url(name)

    def drop_database(self, url):
        self.execute_statement(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def execute_statement(self, statement):
        with psycopg.connect(self.get_url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def start_server(self):
        self._run_program("pg_ctl", "start", "--log", self._directory / "log", "-o", self._options)

    def stop_server(self):
        """Stop the server immediately, as in a crash."""
        if self.list_pids():
            self._run_program("pg_ctl", "stop", "--mode", "immediate")

    def list_pids(self):
        """Return the process ids of the server and its children, or an empty list if it is stopped."""
        try:
            server_pid = int((self._directory / "data" / "postmaster.pid").read_text().split()[0])
        except FileNotFoundError:
            return []
        process_ids = [server_pid]
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if f"\nPPid:\t{server_pid}\n" in status.read_text():
                    process_ids.append(int(status.parent.name))
        return process_ids

    def _run_program(self, program, *arguments):
        command = [_find_program(program), "-D", self._directory / "data", *arguments]
        subprocess.run(command, user=_SERVER_USER, cwd=self._directory, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def run_postgres_server(durable=False, parent=None):
    with tempfile.TemporaryDirectory(dir=parent) as directory:
        server = PostgresServer(Path(directory), durable)
        server.start_server()
        try:
            server.execute_statement("CREATE DATABASE migrated")
            with closing(Database(server.get_url("migrated"))):
                pass
            yield server
        finally:
            server.stop_server()


@contextmanager
def run_pgbouncer(server):
    """Run PgBouncer in transaction mode in front of `server`, and yield a function that maps a URL to its pooled one.

    Round robin gives consecutive transactions different server sessions, as concurrent clients would.
    """
    port = _find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        Path(directory, "users.txt").write_text('"deskhand" ""\n')
        Path(directory, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users.txt\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        command = [_find_program("pgbouncer"), "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, user=_SERVER_USER, cwd=directory) as process:
            try:
                while not _is_listening(port):
                    assert process.poll() is None, f"PgBouncer exited with status {process.returncode}."
                    time.sleep(0.01)
                yield lambda url: url.replace(f":{server.port}/", f":{port}/")
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as probe_socket:
        return probe_socket.connect_ex(("127.0.0.1", port)) == 0
