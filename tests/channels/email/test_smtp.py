import asyncio
from dataclasses import replace

import pytest

from channels.email.account import MailServer, OAuthSettings
from channels.errors import ChannelError, DailyQuotaError, DeliveryUnknownError, RetryableError, UndeliverableError
from tests.channels.email.builders import SUPPORT_ADDRESS, THREAD, open_channel, send_message, wait_until
from tests.servers.certificates import create_certificates
from tests.servers.oauth import run_token_server
from tests.servers.smtp import ACCEPT_AND_DISCONNECT, run_smtp_server


async def test_before_send_error_aborts_delivery(mailbox, channel):
    async def abort_send():
        raise OSError("a person took over")

    with pytest.raises(OSError, match="took over"):
        await send_message(channel, before_send=abort_send)
    assert mailbox.sent_emails == []
    await send_message(channel)
    assert [sent_email.recipients for sent_email in mailbox.sent_emails] == [("kim@example.org",)]


@pytest.mark.parametrize(
    ("address", "smtp_response", "error_type"),
    [
        ("kim@example.org", "450 Greylisted", RetryableError),
        ("kim@example.org", "550 No such user", UndeliverableError),
        ("kim@example.org", "552 5.2.2 The recipient's mailbox is over quota", UndeliverableError),
        (SUPPORT_ADDRESS, "550 5.4.5 Daily SMTP relay limit exceeded", DailyQuotaError),
        ("lee@example.org", "550 5.4.5 Daily sending quota exceeded", DailyQuotaError),
        (SUPPORT_ADDRESS, "421 Too busy", RetryableError),
        (SUPPORT_ADDRESS, "530 Log in first", RetryableError),
        (SUPPORT_ADDRESS, "553 Not your address", UndeliverableError),
    ],
)
async def test_rejection_before_data_skips_before_send(smtp_handler, channel, address, smtp_response, error_type):
    async def before_send():
        pytest.fail("committed")

    smtp_handler.rejections[address] = smtp_response
    with pytest.raises(error_type, match=smtp_response):
        await send_message(channel, to=THREAD.model_copy(update={"cc": ("lee@example.org",)}), before_send=before_send)
    assert smtp_handler.sent_emails == []


async def test_4xx_after_data_is_retryable_and_5xx_is_permanent(smtp_handler, channel):
    smtp_handler.data_faults = ["451 Later", "554 Looks like spam"]
    with pytest.raises(RetryableError) as error_info:
        await send_message(channel)
    assert not error_info.value.in_doubt
    with pytest.raises(UndeliverableError, match="Looks like spam"):
        await send_message(channel)


@pytest.mark.parametrize(
    "smtp_response",
    [
        "550-5.4.5 Daily user sending limit exceeded.\r\n550 5.4.5 See the help centre. - gsmtp",
        "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException",
        "454 Throttling failure: Daily message quota exceeded",
    ],
)
async def test_daily_quota_after_data_is_retryable(smtp_handler, channel, smtp_response):
    smtp_handler.data_faults = [smtp_response]
    with pytest.raises(DailyQuotaError) as error_info:
        await send_message(channel)
    assert not error_info.value.in_doubt


async def test_rejected_cc_is_reported_and_others_receive_email(smtp_handler, channel):
    smtp_handler.rejections["gone@example.org"] = "550 No such user"
    receipt = await send_message(channel, to=THREAD.model_copy(update={"cc": ("gone@example.org", "lee@example.org")}))
    assert receipt.rejected_recipients == ("gone@example.org",)
    assert smtp_handler.sent_emails[0].recipients == ("kim@example.org", "lee@example.org")


@pytest.mark.parametrize(
    "address", ["", SUPPORT_ADDRESS, "a@example.org\r\nBcc: b@example.org", "a@example.org, b@example.org"]
)
async def test_unsafe_recipient_is_undeliverable(channel, address):
    with pytest.raises(UndeliverableError):
        await send_message(channel, to=THREAD.model_copy(update={"to": address}))


async def test_disconnect_after_data_never_causes_duplicate(mailbox, smtp_handler, channel):
    smtp_handler.data_faults = [ACCEPT_AND_DISCONNECT]
    with pytest.raises(RetryableError) as error_info:
        await send_message(channel)
    assert error_info.value.in_doubt
    with pytest.raises(DeliveryUnknownError):
        await send_message(channel, in_doubt=True)
    # Simulate Gmail, which saves its own copy with a different Message-ID.
    await mailbox.deliver_email(
        smtp_handler.sent_emails[0].raw.replace(b"Message-ID: <deskhand.", b"Message-ID: <theirs."), "Sent"
    )
    assert (await send_message(channel, in_doubt=True)).id == channel.predict_message_id("a1")
    assert len(smtp_handler.sent_emails) == 1


async def test_sent_copy_confirms_in_doubt_delivery_after_restart(mailbox):
    await mailbox.folders.delete_mailbox("Sent")
    async with open_channel(mailbox.account) as channel:
        receipt = await send_message(channel)
    async with open_channel(mailbox.account) as restarted_channel:
        assert await send_message(restarted_channel, in_doubt=True) == receipt
    assert len(mailbox.sent_emails) == 1


async def test_imap_outage_allows_sending_and_defers_confirmation_and_copy(mailbox, proxy):
    async def count_sent_copies():
        return (await (await mailbox.folders.get_mailbox("Sent")).snapshot()).exists

    proxy.is_down = True
    async with open_channel(proxy.account) as channel:
        await send_message(channel)
        with pytest.raises(RetryableError) as error_info:
            await send_message(channel, id="b2", in_doubt=True)
        assert error_info.value.in_doubt
        proxy.is_down = False
        await wait_until(count_sent_copies)
    assert await count_sent_copies() == 1


async def test_sent_copy_is_skipped_when_provider_saves_one(proxy, monkeypatch):
    monkeypatch.setattr("channels.email.mailbox.writer._HOSTS_THAT_SAVE_SENT_COPIES", ("127.0.0.1",))
    async with open_channel(proxy.account) as channel:
        await send_message(channel)
    assert proxy.commands == []


async def test_burst_uses_four_connections(smtp_handler, channel):
    smtp_handler.release_event.clear()
    burst = asyncio.gather(*(send_message(channel, id=f"{number:x}") for number in range(40)))
    await wait_until(lambda: smtp_handler.in_flight_count >= 4)
    smtp_handler.release_event.set()
    await burst
    assert (len(smtp_handler.sent_emails), smtp_handler.max_in_flight_count, len(smtp_handler.connections)) == (
        40,
        4,
        4,
    )


async def test_closed_connection_is_replaced(smtp_handler, channel):
    await send_message(channel)
    smtp_handler.drop_connections()
    await send_message(channel, id="b2")
    assert len(smtp_handler.sent_emails) == 2


async def test_unreachable_server_raises_retryable_error(mailbox, smtp_handler):
    async with run_smtp_server(smtp_handler) as url:
        pass
    async with open_channel(replace(mailbox.account, smtp_url=url)) as channel:
        with pytest.raises(RetryableError, match="DESKHAND_SMTP_URL"):
            await send_message(channel)


@pytest.mark.filterwarnings("ignore:Requiring AUTH")
@pytest.mark.parametrize("starttls", [False, True])
async def test_certificate_and_password_are_verified(mailbox, smtp_handler, tmp_path, monkeypatch, starttls):
    certificates = create_certificates(tmp_path)
    async with run_smtp_server(smtp_handler, certificates, starttls=starttls, login=True) as url:

        async def attempt_send(password="secret", **overrides):
            account = replace(mailbox.account, smtp_url=url, smtp_user="desk", smtp_password=password, **overrides)
            async with open_channel(account) as channel:
                await send_message(channel)

        with pytest.raises(RetryableError, match="not trusted"):
            await attempt_send()
        with pytest.raises(RetryableError, match="DESKHAND_SMTP_PASSWORD"):
            await attempt_send("wrong", ca_file=certificates.ca_file)
        await attempt_send(ca_file=certificates.ca_file)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates.ca_file))
        await attempt_send()
    assert len(smtp_handler.sent_emails) == 2


async def test_certificate_for_other_host_is_rejected(mailbox, smtp_handler, tmp_path):
    certificates = create_certificates(tmp_path, ["mail.example.com"])
    async with (
        run_smtp_server(smtp_handler, certificates) as url,
        open_channel(replace(mailbox.account, smtp_url=url, ca_file=certificates.ca_file)) as channel,
    ):
        with pytest.raises(RetryableError, match="not trusted"):
            await send_message(channel)


async def test_remote_server_without_tls_receives_no_password(proxy, inbox, monkeypatch):
    monkeypatch.setattr(MailServer, "allows_plaintext", False)
    async with open_channel(replace(proxy.account, smtp_user="desk", smtp_password="secret")) as channel:
        with pytest.raises(RetryableError, match="does not offer STARTTLS"):
            await send_message(channel)
        with pytest.raises(ChannelError, match="does not offer STARTTLS"):
            await channel.listen_for_events(inbox)
    assert proxy.commands == ["CAPABILITY"]


@pytest.fixture
async def oauth_account(mailbox, smtp_handler, tmp_path):
    certificates = create_certificates(tmp_path)
    async with (
        run_token_server() as token_endpoint,
        run_smtp_server(smtp_handler, certificates, starttls=True, login=True) as url,
    ):
        oauth = OAuthSettings(provider=token_endpoint.url, client_id="desk", client_secret="shh", refresh_token="first")
        yield replace(mailbox.account, smtp_url=url, ca_file=certificates.ca_file, oauth=oauth), token_endpoint


@pytest.fixture
def sent_copies_disabled(monkeypatch):
    """Disable sent copies. The loopback IMAP server rejects OAuth tokens, which would trigger refreshes."""
    monkeypatch.setattr("channels.email.mailbox.writer._HOSTS_THAT_SAVE_SENT_COPIES", ("127.0.0.1",))


async def test_token_is_reused_until_rejected(oauth_account, smtp_handler, sent_copies_disabled):
    account, token_endpoint = oauth_account
    token_endpoint.tokens = ["revoked", "secret"]
    async with open_channel(account) as channel:
        with pytest.raises(RetryableError, match="DESKHAND_OAUTH_"):
            await send_message(channel)
        await send_message(channel)
        smtp_handler.drop_connections()
        await send_message(channel, id="b2")
    assert [request["refresh_token"] for request in token_endpoint.requests] == ["first", "refresh-1"]


async def test_missing_refresh_token_uses_client_credentials(oauth_account, sent_copies_disabled):
    account, token_endpoint = oauth_account
    async with open_channel(replace(account, oauth=replace(account.oauth, refresh_token=""))) as channel:
        await send_message(channel)
    assert [request["grant_type"] for request in token_endpoint.requests] == ["client_credentials"]


async def test_revoked_grant_error_names_setting(oauth_account):
    account, token_endpoint = oauth_account
    token_endpoint.tokens = []
    async with open_channel(account) as channel:
        check_results = await channel.check_connections(None)
    assert all(
        "invalid_grant" in check_result.detail and "REFRESH_TOKEN" in check_result.detail
        for check_result in check_results
    )
