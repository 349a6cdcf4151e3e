import json

import pytest
import typer
from typer.testing import CliRunner

from bot.cli.mail import mail_app
from bot.errors import UserError
from tests.channels.email.builders import SUPPORT_ADDRESS, build_email


@pytest.fixture
def run_inspect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DESKHAND_EMAIL_ADDRESS", SUPPORT_ADDRESS)
    app = typer.Typer()
    app.add_typer(mail_app, name="mail")
    return lambda *arguments: CliRunner().invoke(app, ["mail", "inspect", *arguments], catch_exceptions=False).stdout


def test_json_output_has_one_line_per_email_in_order(run_inspect, tmp_path):
    (tmp_path / "form.eml").write_bytes(build_email(From=SUPPORT_ADDRESS, Reply_To="Kim <kim@example.org>"))
    (tmp_path / "away.eml").write_bytes(build_email(Auto_Submitted="auto-replied"))
    form_record, auto_reply_record = map(json.loads, run_inspect("--json", "form.eml", "away.eml").splitlines())
    expected = {"kind": "human", "reply_to": "kim@example.org", "subject": "Help", "text": "Where is my order?"}
    assert form_record.items() >= (expected | {"attachments": []}).items()
    assert auto_reply_record["kind"] == "auto_reply"


def test_control_characters_are_stripped_from_output(run_inspect, tmp_path):
    (tmp_path / "a.eml").write_bytes(build_email("Hi\x1b]0;x\x07"))
    assert run_inspect("a.eml").endswith("  Hi ]0;x \n\n")


def test_missing_file_error_names_path(run_inspect):
    with pytest.raises(UserError, match=r"Cannot read missing\.eml"):
        run_inspect("missing.eml")


def test_forward_shows_forwarder_and_author(run_inspect, tmp_path):
    colleague = f"pat@{SUPPORT_ADDRESS.partition('@')[2]}"
    text = "Is this phishing?\n\n--- Forwarded message ---\nFrom: kim@customer.example\nSubject: Help\n\nPay today."
    (tmp_path / "a.eml").write_bytes(build_email(text, From=colleague))
    expected = {"sender": colleague, "forwarded_by": colleague, "forwarded_author": "kim@customer.example"}
    assert json.loads(run_inspect("--json", "a.eml")).items() >= expected.items()
