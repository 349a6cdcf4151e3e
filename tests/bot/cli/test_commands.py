import json
import socket
import stat
from pathlib import Path

import pytest

from bot.config.settings import Settings
from tests.bot.installation import (
    HANDOFF_NOTICE,
    PASSWORD_QUESTION,
    SUPPORT_ADDRESS,
    TENT_ANSWER,
    UNANSWERABLE_QUESTION,
    WIFI_ANSWER,
    WIFI_QUESTION,
)
from tests.servers.models import pass_model_checks

ROOT = Path(__file__).parents[3]
NO_CHANNELS = {"email": False, "slack": False}


def get_closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def test_demo_runs_samples_without_touching_installation(installation):
    initial_mtime_ns = (installation.home / "deskhand.db").stat().st_mtime_ns

    exit_code, stdout, stderr = await installation.run_command("demo", "--once")

    assert exit_code == 0, stderr
    for expected_text in (
        "We mail you a link",
        TENT_ANSWER,
        "help.larkspur.example/tent-care",
        HANDOFF_NOTICE,
        "Execution log",
    ):
        assert expected_text in stdout
    for expected_text in ("Hi Bea,", "Gift cards are valid", "respuesta automática", "[P1] Hand-off", "als dringend"):
        assert expected_text in stdout
    assert installation.mailbox.sent_emails == installation.slack.list_calls("auth.test") == []
    assert (installation.home / "deskhand.db").stat().st_mtime_ns == initial_mtime_ns


async def test_init_writes_valid_files_without_overwriting(installation, tmp_path):
    assert (await installation.run_command("init", **NO_CHANNELS))[0] == 0
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    assert json.loads((tmp_path / "slack-manifest.json").read_text())["settings"]["socket_mode_enabled"]

    (tmp_path / ".env").write_text("DESKHAND_PORT=8041\n")
    exit_code, stdout, _ = await installation.run_command("init", **NO_CHANNELS)

    assert (exit_code, stdout.count("Kept")) == (0, 3)
    assert (tmp_path / ".env").read_text() == "DESKHAND_PORT=8041\n"


def test_example_env_lists_all_settings_and_matches_template():
    example = (ROOT / ".env.example").read_text()

    assert example == (ROOT / "bot/cli/setup/env.example").read_text()
    for name, field in Settings.model_fields.items():
        assert f"#{field.validation_alias or f'DESKHAND_{name.upper()}'}=" in example


async def test_ask_batch_returns_results_in_input_order(installation, tmp_path):
    questions = [
        PASSWORD_QUESTION,
        WIFI_QUESTION,
        UNANSWERABLE_QUESTION,
        "Thanks!",
        "Let me speak to a human",
        "我要转人工",
    ]
    lines = (json.dumps({"id": f"q{index}", "text": text}) for index, text in enumerate(questions))
    (tmp_path / "questions.jsonl").write_text("\ufeff" + "\r\n\r\n".join(lines))

    team_results = await installation.run_json_command("ask", "--batch", "questions.jsonl")
    customer_results = await installation.run_json_command("ask", "--batch", "questions.jsonl", "--as", "customer")

    assert [(result["id"], result["route"], result["action"]) for result in team_results] == [
        ("q0", "faq", "answer"),
        ("q1", "faq", "answer"),
        ("q2", "faq", "handoff"),
        ("q3", "chat", "chat"),
        ("q4", "human", "handoff"),
        ("q5", "human", "handoff"),
    ]
    assert team_results[0]["sources"][0] == {"id": "reset-password", "title": PASSWORD_QUESTION, "url": ""}
    assert (team_results[0]["model_calls"], team_results[0]["tokens"], team_results[0]["cost_usd"]) == (0, 0, 0.0)
    assert all(len(result["sources"]) >= 5 for result in team_results)
    assert "人工客服" in team_results[5]["text"]
    assert WIFI_ANSWER in str(team_results)
    assert "wifi" not in str(customer_results)
    assert installation.mailbox.sent_emails == installation.slack.posts == installation.list_handoffs() == []


async def test_check_passes_valid_installation_without_sending(installation):
    for tier in ("cheap", "strong"):
        installation.models.script_model(tier, pass_model_checks)

    exit_code, stdout, _ = await installation.run_command("check", models=True)

    assert exit_code == 0, stdout
    assert stdout.count("returns structured output") == stdout.count("calls tools") == 2
    assert installation.mailbox.sent_emails == installation.slack.posts == []


async def test_check_reports_all_failures(installation, tmp_path):
    installation.slack.handoffs.members.remove(installation.slack.bot.id)

    exit_code, stdout, stderr = await installation.run_command(
        "check",
        DESKHAND_HOME=str(tmp_path / "empty"),
        DESKHAND_IMAP_PASSWORD="wrong",
        DESKHAND_SMTP_URL=f"smtp://127.0.0.1:{get_closed_port()}",
        DESKHAND_CHEAP_MODEL="no-such-model",
    )

    failures = "\n".join(line for line in stdout.splitlines() if line.startswith("FAIL"))
    assert (exit_code, stderr) == (1, "")
    for expected_text in ("DESKHAND_IMAP_PASSWORD", "DESKHAND_SMTP_URL", "/invite", "--public", "no-such-model"):
        assert expected_text in failures


@pytest.mark.parametrize(
    ("arguments", "environment", "expected_text"),
    [
        (["serve"], {"DESKHAND_IMAP_PASSWORD": "wrong"}, "DESKHAND_IMAP_PASSWORD"),
        (["serve"], {"DESKHAND_SMTP_URL": ""}, "DESKHAND_SMTP_URL"),
        (["serve"], {"DESKHAND_HANDOFF_EMAIL": SUPPORT_ADDRESS.upper()}, "is the support address"),
        (["serve"], {"DESKHAND_PORT": "eighty"}, "DESKHAND_PORT"),
        (["ask", PASSWORD_QUESTION], {"DESKHAND_CONFIG": "missing.toml"}, "missing.toml"),
        (["ask", PASSWORD_QUESTION], {"DESKHAND_CONFIG": "typo.toml"}, "answers.tolerated: there is no such setting"),
        (["ask", PASSWORD_QUESTION], {"DESKHAND_HOME": "typo.toml/home"}, "DESKHAND_HOME"),
        (["handoffs"], {"DESKHAND_HOME": "damaged"}, "Restore it from a backup"),
        (["handoffs"], {"DESKHAND_DATABASE_URL": "mysql:///deskhand"}, "must be like postgresql://"),
        (["handoffs"], {"DESKHAND_DATABASE_URL": "postgres:///deskhand?host=/nowhere"}, "PostgreSQL cannot be used"),
        (["ask", "--batch", "typo.toml"], {}, "line 1"),
    ],
)
async def test_user_error_prints_cause_without_traceback(installation, tmp_path, arguments, environment, expected_text):
    (tmp_path / "typo.toml").write_text("[answers]\ntolerated = 0.1\n")
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged/deskhand.db").write_text("This is no database. " * 100)

    exit_code, stdout, stderr = await installation.run_command(*arguments, slack=False, **environment)

    assert (exit_code, stdout) == (1, "")
    assert expected_text in stderr.splitlines()[-1]
    assert "Traceback" not in stderr
