"""`deskhand serve` as a process: health, signals, crashes, and a real IMAP server."""

import asyncio
from collections import Counter

import aiohttp
import pytest

from bot.db.models.inbox import InboundEvent
from bot.db.models.outbox import OutboxMessage
from channels.email.mailbox.imap import UID_BATCH_SIZE
from tests.bot.installation import (
    HOURS_QUESTION,
    PASSWORD_QUESTION,
    TEAM_ADDRESS,
    TENT_ANSWER,
    TENT_QUESTION,
    build_email,
    wait_until,
)
from tests.servers.dovecot import run_dovecot_server
from tests.servers.interpretations import quote_first_source
from tests.servers.smtp import run_smtp_server


async def get_health_status(process):
    async with aiohttp.ClientSession() as session, session.get(f"{process.url}/healthz") as response:
        return response.status


def count_replies_by_question(installation):
    return Counter(
        email.message["In-Reply-To"]
        for email in installation.mailbox.sent_emails
        if TEAM_ADDRESS not in email.recipients
    )


async def test_server_reports_health_holds_lock_and_drains_on_sigterm(installation):
    release_event = asyncio.Event()

    async def respond_when_released(request):
        await release_event.wait()
        return quote_first_source(request)

    installation.models.script_model("cheap", respond_when_released)
    process = await installation.spawn_server(models=True)
    assert await get_health_status(process) == 200
    async with installation.slack.simulate_outage(), asyncio.timeout(20):
        while await get_health_status(process) != 503:
            await asyncio.sleep(0.02)

    exit_code, _, stderr = await installation.run_command("serve")
    assert (exit_code, "Another `deskhand serve`" in stderr) == (1, True)

    await installation.mailbox.deliver_email(build_email(TENT_QUESTION).as_bytes())
    await wait_until(lambda: installation.models.requests)
    process.terminate()
    await asyncio.sleep(0.5)
    release_event.set()

    assert await process.wait() == 0
    assert TENT_ANSWER in installation.mailbox.sent_emails[0].text
    assert b"Traceback" not in await process.log


async def test_sigkill_causes_no_lost_or_duplicate_replies(installation):
    slack, questions = (
        installation.slack,
        [build_email(PASSWORD_QUESTION, f"person@example{number}.org") for number in range(60)],
    )
    process = await installation.spawn_server()
    for question in questions:
        await installation.mailbox.deliver_email(question.as_bytes())
    thread_timestamps = [await slack.mention_bot(slack.member, slack.public, HOURS_QUESTION) for _ in range(30)]

    for post_count in (5, 20):
        await wait_until(lambda post_count=post_count: len(slack.posts) >= post_count)
        process.kill()
        await process.wait()
        process = await installation.spawn_server()
    await wait_until(lambda: len(installation.list_rows(InboundEvent)) == 90)
    await installation.wait_until_idle()

    assert [len(slack.list_posts(thread_ts=thread_ts)) for thread_ts in thread_timestamps] == [1] * 30
    replies, flagged_requesters = (
        count_replies_by_question(installation),
        {handoff["asker"] for handoff in installation.list_handoffs()},
    )
    assert set(replies.values()) == {1}
    assert all(question["Message-ID"] in replies or question["From"] in flagged_requesters for question in questions)
    assert (
        len(flagged_requesters)
        == sum(outbox_message.state == "uncertain" for outbox_message in installation.list_rows(OutboxMessage))
        <= 8
    )


@pytest.mark.dovecot
async def test_dovecot_restart_uidvalidity_change_backlog_and_malformed_email_lose_nothing(installation):
    questions = []

    def deliver_questions(count):
        new_questions = [
            build_email(HOURS_QUESTION, f"person{len(questions) + number}@example.org") for number in range(count)
        ]
        questions.extend(new_questions)
        return dovecot.deliver_messages(*(question.as_bytes() for question in new_questions))

    async def wait_until_answered():
        await wait_until(lambda: len(installation.mailbox.sent_emails) >= len(questions), 900)
        await installation.wait_until_idle()

    async with (
        run_dovecot_server() as dovecot,
        run_smtp_server(installation.mailbox.smtp_handler, dovecot.certificates) as smtp_url,
    ):
        dovecot.deliver_messages(build_email("This came years before Deskhand did.").as_bytes())
        process = await installation.spawn_server(slack=False, account=dovecot.create_account(smtp_url))
        deliver_questions(2)
        await wait_until_answered()

        await dovecot.restart_server()
        deliver_questions(2)
        await wait_until_answered()

        await dovecot.stop_server()
        dovecot.change_uidvalidity()
        deliver_questions(2)
        await dovecot.start_server()
        await wait_until_answered()

        await dovecot.stop_server()
        deliver_questions(UID_BATCH_SIZE + 10)
        dovecot.deliver_messages(b"\xff\xfe not a mail \x00\x01")
        deliver_questions(UID_BATCH_SIZE + 10)
        await dovecot.start_server()
        await wait_until_answered()
        await wait_until(lambda: installation.list_emails_to(TEAM_ADDRESS))
        await installation.wait_until_idle()

        assert await get_health_status(process) == 200
        await installation.stop_service()

    assert count_replies_by_question(installation) == {question["Message-ID"]: 1 for question in questions}
    assert len(installation.list_handoffs()) == 1
