from pathlib import Path

import pytest

from channels.email.account import MailAccount, OAuthSettings
from channels.errors import ChannelError


def build_account(**overrides):
    defaults = {
        "address": " Support@Example.com",
        "imap_url": "imaps://mail.example.com",
        "imap_password": "hunter2",
        "smtp_url": "smtp://mail.example.com",
    }
    return MailAccount(**defaults | overrides)


def test_account_defaults():
    account = build_account()
    assert (account.address, account.imap.port, account.imap.folder, account.smtp.port) == (
        "support@example.com",
        993,
        "INBOX",
        587,
    )
    assert "hunter2" not in repr(account)


@pytest.mark.parametrize(
    ("host", "allows_plaintext"),
    [("127.0.0.1", True), ("[::1]", True), ("localhost", True), ("192.0.2.1", False), ("127.0.0.1.example.com", False)],
)
def test_only_loopback_allows_plaintext(host, allows_plaintext):
    assert build_account(imap_url=f"imap://{host}").imap.allows_plaintext is allows_plaintext


@pytest.mark.parametrize(
    ("overrides", "variable"),
    [
        ({"address": "Support <support@example.com>"}, "EMAIL_ADDRESS"),
        ({"imap_url": "mail.example.com"}, "IMAP_URL"),
        ({"imap_url": "imaps://mail.example.com:port"}, "IMAP_URL"),
        ({"imap_url": "imaps://desk:hunter2@mail.example.com"}, "IMAP_PASSWORD"),
        ({"imap_password": ""}, "IMAP_PASSWORD"),
        ({"imap_password": "hunter2\n"}, "IMAP_PASSWORD"),
        ({"smtp_url": "imaps://mail.example.com"}, "SMTP_URL"),
        ({"smtp_user": "desk"}, "SMTP_PASSWORD"),
        ({"from_name": "Desk\nBcc: x"}, "EMAIL_NAME"),
        ({"trusted_receiver": "mx.example.com; spf=pass"}, "EMAIL_TRUSTED_RECEIVER"),
        ({"ca_file": Path("missing.pem")}, "CA_FILE"),
    ],
)
def test_invalid_setting_error_names_variable_and_hides_secret(overrides, variable):
    with pytest.raises(ChannelError, match=f"DESKHAND_{variable}") as error:
        build_account(**overrides)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("overrides", "variable"),
    [
        ({"provider": "http://example.com/token"}, "PROVIDER"),
        ({"client_id": ""}, "CLIENT_ID"),
        ({"refresh_token": ""}, "REFRESH_TOKEN"),
    ],
)
def test_invalid_oauth_setting_error_names_variable(overrides, variable):
    with pytest.raises(ChannelError, match=f"DESKHAND_OAUTH_{variable}"):
        OAuthSettings(**{"provider": "google", "client_id": "desk", "refresh_token": "x"} | overrides)
