"""Write REVISION.sql and REVISION.zip: the database and the backup of a server that was killed with pending work.

Run it before releasing a new migration:

    python -m tests.bot.formats.generate_snapshot
"""

import asyncio
import json
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import aiohttp

from bot.cli.demo.mailbox import start_loopback_mailbox
from bot.db.migrations.upgrade import REVISIONS
from bot.db.models.inbox import InboundEvent
from bot.db.models.outbox import OutboxMessage
from bot.db.models.reports import DigestDelivery
from tests.bot.installation import (
    HOURS_QUESTION,
    PASSWORD_QUESTION,
    TENT_QUESTION,
    UNANSWERABLE_QUESTION,
    Installation,
    block_cheap_model,
    build_email,
    wait_until,
)
from tests.bot.pipeline.test_tool_tasks import (
    ADA,
    CANCEL_CALL,
    CLOSING_RESPONSE,
    SELECT_BOOKING_TOOL,
    TOOLS_SOURCE,
    wait_until_settled,
)
from tests.servers.models import build_tool_calls, run_model_server
from tests.servers.slack.server import SlackServer
from tests.servers.smtp import FaultySmtpHandler

SNAPSHOT_DIRECTORY = Path(__file__).absolute().parent
ANSWERED_ADDRESS = "answered@example.org"
HANDED_OFF_ADDRESS = "handed-off@example.org"
APPROVED_ADDRESS = "approved@example.org"
DIGEST_ADDRESS = "digest@example.com"
DRAFT_ADDRESS = "draft@example.org"
FORM_ADDRESS = "form@example.org"
UNSENT_ADDRESS = "unsent@example.org"
UNANSWERED_ADDRESS = "unanswered@example.org"
AGENT_REQUEST = f"{UNANSWERABLE_QUESTION} Let me talk to a person."
LABELS = [
    {"id": 1, "text": HOURS_QUESTION, "expect": ["opening-hours"]},
    {"id": 2, "text": TENT_QUESTION, "expect": ["tent-care.md"]},
    {"id": 3, "text": UNANSWERABLE_QUESTION, "expect": []},
]


def build_config(installation):
    """Write the tools file, and return the contents of deskhand.toml."""
    (installation.home / "tools.py").write_text(TOOLS_SOURCE)
    return f"""
tools.all.python = "tools.py"
roles.lead = {{ members = ["{installation.slack.agent.id}"], approves = true }}
approvals.expire_hours = 800_000
drafts.categories = ["billing"]
web.form = true
digests = {{ daily = true, at = "00:00", to = ["{DIGEST_ADDRESS}"] }}
"""


def find_post(slack, button_label):
    return next(post for post in reversed(slack.posts) if button_label in post.buttons)


async def create_finished_work(installation):
    """Create an answered email with an attachment, an executed write and an answered Slack thread."""
    slack = installation.slack
    question = build_email(HOURS_QUESTION, ANSWERED_ADDRESS)
    question.add_attachment(b"\x89PNG", "image", "png", filename="shop.png")
    await installation.send_email(question)

    installation.models.script_model("strong", build_tool_calls(("cancel_booking", {"booking": 6})), CLOSING_RESPONSE)
    await installation.send_email(build_email("Cancel my booking 6", APPROVED_ADDRESS, verified=True))
    await slack.click_button(slack.agent, find_post(slack, "Approve"), "Approve")
    await wait_until_settled(installation)

    thread_ts = await slack.post_message(slack.agent, slack.public, "Good morning")
    await slack.mention_bot(slack.member, slack.public, HOURS_QUESTION, thread_ts)
    await installation.wait_until_idle()
    return thread_ts


async def create_work_for_agents(installation, server_url):
    """Create a claimed email hand-off, an open web hand-off, a draft and an approval with its task state."""
    slack = installation.slack
    await installation.send_email(build_email(AGENT_REQUEST, HANDED_OFF_ADDRESS))
    await slack.click_button(slack.agent, find_post(slack, "Claim"), "Claim")
    async with aiohttp.ClientSession(server_url, raise_for_status=True) as client:
        await client.post("/contact", data={"text": AGENT_REQUEST, "email": FORM_ADDRESS}, allow_redirects=False)
    await installation.send_email(build_email("Can I pay with PayPal?", DRAFT_ADDRESS))
    installation.models.script_model("strong", CANCEL_CALL)
    await installation.send_email(build_email("Cancel my booking 7", ADA, verified=True))


async def create_work_in_progress(installation, thread_ts):
    """Create an unsent reply and an unanswered message on both email and Slack, and an unprocessed click."""
    slack = installation.slack
    answer_post = find_post(slack, "Helpful")
    await installation.run_json_command("pause")
    await installation.deliver_email(build_email(PASSWORD_QUESTION, UNSENT_ADDRESS))
    await slack.mention_bot(slack.member, slack.public, PASSWORD_QUESTION)
    await wait_until(lambda: sum(row.state == "waiting" for row in installation.list_rows(OutboxMessage)) == 2)

    block_cheap_model(installation)
    installation.models.requests.clear()
    await installation.deliver_email(build_email(TENT_QUESTION, UNANSWERED_ADDRESS))
    await slack.mention_bot(slack.member, slack.public, TENT_QUESTION, thread_ts)
    await wait_until(lambda: len(installation.models.requests) == 2)
    await slack.click_button(slack.member, answer_post, "Helpful")
    assert sum(row.state == "waiting" for row in installation.list_rows(InboundEvent)) == 3


async def populate_installation(installation):
    (installation.home / "deskhand.toml").write_text(build_config(installation))
    installation.models.script_model("cheap", SELECT_BOOKING_TOOL)
    installation.mailbox.smtp_handler.rejections[DIGEST_ADDRESS] = "451 Try again later"
    process = await installation.spawn_server(models=True)
    await installation.slack.wait_for_connection()
    await wait_until(lambda: any(row.card for row in installation.list_rows(DigestDelivery)))
    thread_ts = await create_finished_work(installation)
    await create_work_for_agents(installation, process.url)
    await create_work_in_progress(installation, thread_ts)
    process.kill()
    await process.wait()

    Path("labels.jsonl").write_text("\n".join(map(json.dumps, LABELS)))
    for command in ("calibrate", "eval"):
        exit_code, _, stderr = await installation.run_command(command, "labels.jsonl")
        assert exit_code == 0, stderr


async def write_snapshot(installation):
    with closing(sqlite3.connect(installation.home / "deskhand.db")) as connection, connection:
        connection.execute("DELETE FROM knowledge_vector")  # large, and recomputed on demand
        connection.execute("UPDATE draft SET expires_at = '2100-01-01 00:00:00.000000'")  # above the config's limit
        dump = "\n".join(connection.iterdump())
    for local_path in (installation.home, SNAPSHOT_DIRECTORY.parents[2]):
        dump = dump.replace(str(local_path), "/srv/deskhand")
    (SNAPSHOT_DIRECTORY / f"{REVISIONS[-1]}.sql").write_text(f"{dump}\n")

    # Back up the dump rather than the original database, so that both files contain the same rows.
    (backup_home := installation.home / "backup").mkdir()
    with closing(sqlite3.connect(backup_home / "deskhand.db")) as connection:
        connection.executescript(dump)
    backup_path = SNAPSHOT_DIRECTORY / f"{REVISIONS[-1]}.zip"
    await installation.run_json_command("backup", backup_path, "--json", DESKHAND_HOME=str(backup_home))


async def main():
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        async with (
            start_loopback_mailbox(smtp_handler=FaultySmtpHandler()) as mailbox,
            SlackServer() as slack,
            run_model_server() as models,
        ):
            installation = Installation(Path(directory), mailbox, slack, models)
            try:
                await populate_installation(installation)
                await write_snapshot(installation)
            finally:
                await installation.stop_service()


if __name__ == "__main__":
    asyncio.run(main())
