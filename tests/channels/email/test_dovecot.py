from datetime import UTC, datetime, timedelta

import pytest

from channels.email import limits
from channels.email.account import OAuthSettings
from channels.errors import ChannelError
from tests.channels.email.builders import (
    build_email,
    build_numbered_email,
    open_channel,
    send_message,
    start_listener,
    wait_until,
)
from tests.servers.dovecot import run_dovecot_server
from tests.servers.oauth import run_token_server
from tests.servers.smtp import run_smtp_server

pytestmark = pytest.mark.dovecot


@pytest.fixture
async def dovecot():
    async with run_dovecot_server() as server:
        yield server


@pytest.fixture
async def smtp_url(dovecot, smtp_handler):
    async with run_smtp_server(smtp_handler, dovecot.certificates) as url:
        yield url


@pytest.fixture
def account(dovecot, smtp_url):
    return dovecot.create_account(smtp_url)


async def test_restart_during_idle_delivers_each_email_once(dovecot, account, inbox):
    async with start_listener(account, inbox) as channel:
        dovecot.deliver_messages(build_numbered_email(1))
        await inbox.wait_for_text("Question 1")
        await dovecot.stop_server()
        await wait_until(lambda: channel.connection_error)
        dovecot.deliver_messages(build_numbered_email(2))
        await dovecot.start_server()
        await wait_until(lambda: channel.connection_error is None)
        dovecot.deliver_messages(build_numbered_email(3))
        await inbox.wait_for_text("Question 3")
    assert inbox.texts == ["Question 1", "Question 2", "Question 3"]


async def test_uidvalidity_change_delivers_new_emails_and_skips_old(dovecot, account, inbox):
    dovecot.deliver_messages(
        *map(build_numbered_email, range(100, 400)), arrived_at=datetime.now(UTC) - timedelta(days=400)
    )
    dovecot.deliver_messages(*map(build_numbered_email, range(400, 700)))
    async with start_listener(account, inbox):
        dovecot.deliver_messages(build_numbered_email(1))
        await inbox.wait_for_text("Question 1")
        await dovecot.stop_server()
        dovecot.change_uidvalidity()
        dovecot.deliver_messages(build_numbered_email(2))
        await dovecot.start_server()
        await inbox.wait_for_text("Question 2")
        dovecot.deliver_messages(build_numbered_email(3))
        await inbox.wait_for_text("Question 3")
    assert inbox.texts == ["Question 1", "Question 1", "Question 2", "Question 3"]
    first, redelivered = inbox.messages[:2]
    assert first.id == redelivered.id
    assert first.locator != redelivered.locator


async def test_large_backlog_is_delivered_once_in_order(dovecot, account, inbox):
    async with start_listener(account, inbox):
        await dovecot.stop_server()
        dovecot.deliver_messages(*map(build_numbered_email, range(1200)))
        await dovecot.start_server()
        await inbox.wait_for_text("Question 1199")
    assert inbox.texts == [f"Question {number}" for number in range(1200)]


async def test_unreadable_emails_are_flagged_without_blocking_others(dovecot, account, inbox, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EMAIL_BYTES", limits.MEGABYTE)
    oversized_email = build_email((b"x" * 1023 + b"\n") * (limits.MAX_EMAIL_BYTES // 1024), Subject="Huge")
    async with start_listener(account, inbox):
        await dovecot.stop_server()
        names = dovecot.deliver_messages(
            build_numbered_email(1), build_numbered_email(2), b"\xff\x00junk", oversized_email, build_numbered_email(3)
        )
        dovecot.make_unreadable(names[1])
        await dovecot.start_server()
        await inbox.wait_for_text("Question 3")
    first, unreadable, junk, too_large, last = inbox.messages
    assert (first.error, last.error) == ("", "")
    assert "Cannot fetch the email with UID 2" in unreadable.error
    assert junk.error
    assert (too_large.subject, too_large.error) == ("Huge", limits.EMAIL_TOO_LARGE_MESSAGE)
    assert len(too_large.raw) < 1000


async def test_emails_are_labelled_and_copied_but_not_marked_seen(dovecot, account, inbox):
    async with start_listener(account, inbox) as channel:
        dovecot.deliver_messages(*map(build_numbered_email, range(3)))
        await inbox.wait_for_text("Question 2")
        receipt = await send_message(channel)
        for message, progress in zip(inbox.messages, ("answered", "handed_off", "ignored"), strict=True):
            await channel.mark_status(message, progress)
    assert [flags for flags, _ in await dovecot.read_folder()] == [
        {"\\Answered", "Deskhand-Answered"},
        {"\\Flagged", "Deskhand-Handed-off"},
        set(),
    ]
    [(_, copy)] = await dovecot.read_folder("Sent")
    assert receipt.id.encode() in copy
    async with open_channel(account) as restarted_channel:
        assert await send_message(restarted_channel, in_doubt=True) == receipt


async def test_label_with_stale_uidvalidity_is_ignored(dovecot, account, inbox):
    async with start_listener(account, inbox):
        dovecot.deliver_messages(build_numbered_email(1))
        await inbox.wait_for_text("Question 1")
    await dovecot.stop_server()
    dovecot.change_uidvalidity()
    await dovecot.start_server()
    async with open_channel(account) as channel:
        await channel.mark_status(inbox.messages[0], "answered")
    assert [flags for flags, _ in await dovecot.read_folder()] == [set()]


async def test_imap_scheme_uses_starttls(dovecot, smtp_url, inbox):
    account = dovecot.create_account(smtp_url, imap_url=f"imap://127.0.0.1:{dovecot.starttls_port}")
    async with start_listener(account, inbox):
        dovecot.deliver_messages(build_numbered_email(1))
        await inbox.wait_for_text("Question 1")
    logins = [line for line in (dovecot.directory / "log").read_text().splitlines() if " Login: " in line]
    assert logins
    assert all(", TLS," in line for line in logins)


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
async def test_untrusted_certificate_is_rejected(dovecot, smtp_url, inbox, scheme):
    port = dovecot.port if scheme == "imaps" else dovecot.starttls_port
    async with open_channel(
        dovecot.create_account(smtp_url, imap_url=f"{scheme}://127.0.0.1:{port}", ca_file=None)
    ) as channel:
        with pytest.raises(ChannelError, match=r"not trusted.*DESKHAND_CA_FILE"):
            await channel.listen_for_events(inbox)


async def test_rejected_token_is_refreshed_on_reconnect(dovecot, smtp_url, inbox, caplog):
    caplog.set_level("DEBUG")
    async with run_token_server() as token_endpoint:
        token_endpoint.tokens, token_endpoint.expires_in = ["secret", "secret", "secret", "revoked", "secret"], 0
        oauth = OAuthSettings(provider=token_endpoint.url, client_id="desk", refresh_token="first")
        async with start_listener(dovecot.create_account(smtp_url, imap_password="", oauth=oauth), inbox):
            await dovecot.restart_server()
            dovecot.deliver_messages(build_numbered_email(1))
            await inbox.wait_for_text("Question 1")
            await wait_until(lambda: "rejected the login" in caplog.text and len(token_endpoint.requests) > 5)
    assert "XOAUTH2" not in caplog.text
    assert "Question 1" not in caplog.text
