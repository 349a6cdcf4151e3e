"""Metrics, logs and alerts."""

import json
import logging
import socket

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.config.logging import RedactingFormatter
from tests.bot.installation import (
    HOURS_ANSWER,
    HOURS_QUESTION,
    SUPPORT_ADDRESS,
    UNANSWERABLE_QUESTION,
    build_email,
    wait_until,
)


async def test_server_exposes_metrics_on_separate_port_and_logs_json(installation):
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    process = await installation.spawn_server(DESKHAND_METRICS_PORT=str(port))
    await installation.send_and_get_reply(HOURS_QUESTION)
    await installation.send_and_get_reply(UNANSWERABLE_QUESTION, "bo@example.org")

    async with aiohttp.ClientSession() as session, session.get(f"http://127.0.0.1:{port}/metrics") as response:
        families = list(text_string_to_metric_families(await response.text()))
    process.terminate()

    samples = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert samples["deskhand_messages_received_total", "email"] == 2
    assert samples["deskhand_decisions_total", "answer", "faq"] == 1
    assert samples["deskhand_reply_seconds_count", "email"] == 1
    assert samples["deskhand_handoffs_open",] == samples["deskhand_channel_up", "slack"] == 1
    assert samples["deskhand_outbox_waiting",] == 0
    assert [json.loads(line)["level"] for line in (await process.log).splitlines()] == ["info"]


def test_log_redacts_secrets_and_customer_text(monkeypatch, caplog):
    monkeypatch.setenv("DESKHAND_IMAP_PASSWORD", "larkspur-42")
    caplog.handler.setFormatter(RedactingFormatter(as_json=True))
    customer_text = "my landlord is Mr Rigsby"

    try:
        int(customer_text)
    except ValueError:
        logging.getLogger("bot.pipeline").exception("Login as %s failed: <%s>", "larkspur-42", "o'hara@x.example")
    logging.getLogger("slack_bolt").warning(f"Unhandled request: {customer_text}")
    logging.getLogger("aiohttp").warning("Bad payload %s", customer_text)

    application_entry, *library_entries = map(json.loads, caplog.text.splitlines())
    assert application_entry["message"] == "Login as [secret] failed: <[redacted]@x.example>"
    assert "ValueError" in application_entry["error"] and "test_monitoring.py" in application_entry["error"]
    assert [entry["message"] for entry in library_entries] == ["Unhandled request", "Bad payload %s"]
    assert "Rigsby" not in caplog.text


@pytest.mark.usefixtures("short_retry_delay")
async def test_stalled_outbox_sends_one_alert_and_one_recovery(installation, monkeypatch):
    monkeypatch.setattr("bot.pipeline.monitoring.alerts.POLL_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr("bot.pipeline.monitoring.alerts.ALERT_DELAY_SECONDS", 0)
    monkeypatch.setattr("bot.pipeline.monitoring.alerts.MAX_OUTBOX_AGE_SECONDS", 0.3)
    await installation.start_service()
    installation.mailbox.smtp_handler.rejections[SUPPORT_ADDRESS] = "451 Try later"

    def list_alerts():
        return [card.text for card in installation.list_cards() if "outbox" in card.text]

    await installation.deliver_email(build_email(HOURS_QUESTION))
    await wait_until(list_alerts)
    installation.mailbox.smtp_handler.rejections.clear()
    await wait_until(lambda: len(list_alerts()) == 2)

    assert ["is not emptying" in text for text in list_alerts()] == [True, False]
    assert [HOURS_ANSWER in email.text for email in installation.list_emails_to("ada@example.org")] == [True]


async def test_login_failure_on_known_mailbox_does_not_abort_startup(installation):
    await installation.start_service()
    await installation.stop_service()

    process = await installation.launch_process("serve", DESKHAND_IMAP_PASSWORD="changed")
    while b"DESKHAND_IMAP_PASSWORD" not in (line := await process.stderr.readline()):
        assert line
    thread = await installation.slack.mention_bot(installation.slack.member, installation.slack.public, HOURS_QUESTION)

    [post] = await installation.slack.wait_for_posts(thread_ts=thread)
    assert HOURS_ANSWER in post.text


async def test_nul_and_oversized_headers_do_not_block_mailbox(installation):
    await installation.start_service(slack=False)
    random_text = "".join(f"{hash(str(number)) % 99991:x}" for number in range(1500))
    nul_email = (
        build_email(f"{HOURS_QUESTION}\0").as_bytes().replace(b"Message-ID: <", b"Message-ID: <" + random_text.encode())
    )
    long_sender_email = build_email(HOURS_QUESTION).as_bytes().replace(b"From: ada", b"From: " + random_text.encode())

    for raw in (nul_email, long_sender_email):
        await installation.mailbox.deliver_email(raw)
    await installation.mailbox.deliver_email(build_email(HOURS_QUESTION, "bo@example.org").as_bytes())

    assert HOURS_ANSWER in (await wait_until(lambda: installation.list_emails_to("bo@example.org")))[0].text
    await installation.wait_until_idle()
    assert len(installation.list_emails_to("ada@example.org")) == 1
