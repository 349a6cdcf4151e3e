"""Runs Dovecot 2.3 on loopback with TLS. Messages are written to its Maildir, so delivery works while it is down."""

import asyncio
import grp
import imaplib
import itertools
import os
import pwd
import shutil
import signal
import socket
import ssl
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from channels.email.account import MailAccount
from tests.servers.certificates import create_certificates

USER = "support"
PASSWORD = "secret"
"""Also the only OAuth token that the server accepts."""

_CONFIG_TEMPLATE = """
base_dir = {directory}/run
state_dir = {directory}/state
log_path = {directory}/log
listen = 127.0.0.1
protocols = imap
ssl = required
ssl_cert = <{certificate}
ssl_key = <{certificate}
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:{directory}/home/Maildir
mail_fsync = never
first_valid_uid = 1
{accounts}
namespace inbox {{
  inbox = yes
  mailbox Sent {{
    special_use = \\Sent
    auto = create
  }}
}}
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={directory}/home
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


class DovecotServer:
    def __init__(self, directory):
        self.directory = directory
        self.certificates = create_certificates(directory)
        self.port, self.starttls_port = _find_free_ports()
        self._owner = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        self._counter = itertools.count()
        self._process = None
        self._write_config()
        for maildir in (self._get_maildir("INBOX"), self._get_maildir("Sent")):
            for name in ("cur", "new", "tmp"):
                (maildir / name).mkdir(parents=True)
        for path in (directory / "home", *(directory / "home").rglob("*")):
            self._set_owner(path)

    def create_account(self, smtp_url, **overrides):
        settings = {
            "address": "support@example.com",
            "imap_url": f"imaps://127.0.0.1:{self.port}",
            "imap_user": USER,
            "imap_password": PASSWORD,
            "ca_file": self.certificates.ca_file,
        }
        return MailAccount(smtp_url=smtp_url, **settings | overrides)

    async def start_server(self):
        program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "Dovecot is not installed: apt-get install dovecot-imapd"
        self._process = await asyncio.create_subprocess_exec(
            program, "-F", "-c", self.directory / "dovecot.conf", start_new_session=True
        )
        async with asyncio.timeout(20):
            while not await self._is_ready():
                assert self._process.returncode is None, "Dovecot did not start"
                await asyncio.sleep(0.02)

    async def stop_server(self):
        """Kill the server as in a crash, dropping open connections without a BYE."""
        if self._process:
            # Session processes outlive the master, so kill the whole process group.
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            await self._process.wait()
            (self.directory / "run" / "master.pid").unlink(missing_ok=True)
            self._process = None

    async def restart_server(self):
        await self.stop_server()
        await self.start_server()

    def deliver_messages(self, *messages, folder="INBOX", arrived_at=None):
        """Write `messages` to the Maildir and return their file names, for `make_unreadable`."""
        maildir, names = self._get_maildir(folder), []
        for raw in messages:
            names.append(f"{int(time.time())}.M{next(self._counter):06}P1.test")
            temporary_file = maildir / "tmp" / names[-1]
            temporary_file.write_bytes(raw)
            self._set_owner(temporary_file)
            if arrived_at:
                os.utime(temporary_file, (arrived_at.timestamp(), arrived_at.timestamp()))
            temporary_file.rename(maildir / "new" / names[-1])
        return names

    def make_unreadable(self, name):
        """Make the message file `name` unreadable. The server still lists it."""
        next(self._get_maildir("INBOX").glob(f"*/{name}*")).chmod(0)

    def change_uidvalidity(self):
        """Assign new UIDs to all messages, as after an index loss. The server must be stopped."""
        assert self._process is None
        uid_list = self._get_maildir("INBOX") / "dovecot-uidlist"
        validity = int(uid_list.read_text().split()[1].removeprefix("V"))
        for index in self._get_maildir("INBOX").glob("dovecot.*index*"):
            index.unlink()
        uid_list.write_text(f"3 V{validity + 1000} N1\n")

    async def read_folder(self, folder="INBOX"):
        """Return the flags and bytes of each message in `folder`, fetched over IMAP."""
        return await asyncio.to_thread(self._fetch_folder, folder)

    def _fetch_folder(self, folder):
        context = ssl.create_default_context(cafile=self.certificates.ca_file)
        with imaplib.IMAP4_SSL("127.0.0.1", self.port, ssl_context=context) as client:
            client.login(USER, PASSWORD)
            client.select(folder, readonly=True)
            _, lines = client.uid("FETCH", "1:*", "(FLAGS BODY.PEEK[])")
        messages = [line for line in lines if isinstance(line, tuple)]
        return [({flag.decode() for flag in imaplib.ParseFlags(items)} - {"\\Recent"}, raw) for items, raw in messages]

    async def _is_ready(self):
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.starttls_port)
        except OSError:
            return False
        try:
            return (await reader.readline()).startswith(b"* OK")
        except OSError:
            return False
        finally:
            writer.close()

    def _get_maildir(self, folder):
        return self.directory / "home" / "Maildir" / ("" if folder == "INBOX" else f".{folder}")

    def _set_owner(self, path):
        os.chown(path, self._owner.pw_uid, self._owner.pw_gid)

    def _write_config(self):
        name, group = self._owner.pw_name, grp.getgrgid(self._owner.pw_gid).gr_name
        unprivileged_settings = (
            f"default_internal_user = {name}\ndefault_login_user = {name}\ndefault_internal_group = {group}"
        )
        config = _CONFIG_TEMPLATE.format(
            directory=self.directory,
            certificate=self.certificates.server_file,
            accounts=unprivileged_settings if os.getuid() else "",
            password=PASSWORD,
            uid=self._owner.pw_uid,
            gid=self._owner.pw_gid,
            port=self.port,
            starttls_port=self.starttls_port,
        )
        (self.directory / "dovecot.conf").write_text(config)


@asynccontextmanager
async def run_dovecot_server():
    # The mail user cannot access pytest's tmp_path, and socket paths must be short.
    with tempfile.TemporaryDirectory(prefix="dovecot-", ignore_cleanup_errors=True) as directory:
        await asyncio.to_thread(Path(directory).chmod, 0o755)
        server = DovecotServer(Path(directory))
        try:
            await server.start_server()
            yield server
        finally:
            await server.stop_server()


def _find_free_ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as first_socket,
        socket.create_server(("127.0.0.1", 0)) as second_socket,
    ):
        return first_socket.getsockname()[1], second_socket.getsockname()[1]
