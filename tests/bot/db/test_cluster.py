"""Several `serve` processes on one PostgreSQL database, each with its own home directory."""

import asyncio
import signal
from datetime import timedelta

import pytest
from sqlmodel import update

from bot.db.cluster import HEARTBEAT_TIMEOUT_SECONDS
from bot.db.models.cluster import ClusterNode
from bot.db.models.inbox import InboundEvent
from tests.bot.installation import (
    HOURS_ANSWER,
    HOURS_QUESTION,
    PASSWORD_QUESTION,
    TENT_ANSWER,
    TENT_QUESTION,
    block_cheap_model,
    build_email,
    wait_until,
)
from tests.bot.test_serve_process import get_health_status

pytestmark = pytest.mark.postgres


async def spawn_node(installation, name, **options):
    return await installation.spawn_server(DESKHAND_HOME=str(installation.home.with_name(name)), **options)


def expire_leader_heartbeat(session):
    """Age the leader's last heartbeat past the timeout, instead of waiting for it."""
    expired_at = ClusterNode.heartbeat_at - timedelta(seconds=HEARTBEAT_TIMEOUT_SECONDS)
    session.exec(update(ClusterNode).where(ClusterNode.is_leader).values(heartbeat_at=expired_at))


async def test_follower_takes_over_channels_and_work_when_leader_dies(installation):
    release_event = block_cheap_model(installation)
    leader = await spawn_node(installation, "first", models=True)
    await installation.mailbox.deliver_email(build_email(TENT_QUESTION).as_bytes())
    await wait_until(lambda: installation.models.requests)
    await spawn_node(installation, "second", models=True)
    assert len(installation.slack.list_calls("apps.connections.open")) == 1

    leader.kill()
    await leader.wait()
    await installation.run_transaction(expire_leader_heartbeat)
    release_event.set()
    await installation.mailbox.deliver_email(build_email(HOURS_QUESTION, "bo@example.org").as_bytes())
    thread = await installation.slack.mention_bot(installation.slack.member, installation.slack.public, HOURS_QUESTION)
    await wait_until(lambda: len(installation.list_rows(InboundEvent)) == 3, 60)
    await installation.wait_until_idle()

    assert [TENT_ANSWER in email.text for email in installation.list_emails_to("ada@example.org")] == [True]
    assert [HOURS_ANSWER in email.text for email in installation.list_emails_to("bo@example.org")] == [True]
    assert len(installation.slack.list_posts(thread_ts=thread)) == 1
    assert [node.is_leader for node in installation.list_rows(ClusterNode)] == [True]


async def test_resumed_process_with_lost_lease_exits_without_sending(installation):
    release_event = block_cheap_model(installation)
    frozen_process = await spawn_node(installation, "first", models=True)
    await installation.mailbox.deliver_email(build_email(TENT_QUESTION).as_bytes())
    await wait_until(lambda: installation.models.requests)
    await spawn_node(installation, "second", models=True)

    frozen_process.send_signal(signal.SIGSTOP)
    await installation.run_transaction(expire_leader_heartbeat)
    release_event.set()
    await wait_until(lambda: installation.mailbox.sent_emails, 90)
    frozen_process.send_signal(signal.SIGCONT)

    assert await asyncio.wait_for(frozen_process.wait(), 60) == 1
    assert b"lost its lease" in await frozen_process.log
    assert len(installation.mailbox.sent_emails) == 1


async def test_sigterm_transfers_leadership_and_deregisters_node(installation):
    first_process = await spawn_node(installation, "first")
    await spawn_node(installation, "second")

    first_process.terminate()

    assert await first_process.wait() == 0
    assert HOURS_ANSWER in (await installation.send_and_get_reply(HOURS_QUESTION)).text
    assert [node.is_leader for node in installation.list_rows(ClusterNode)] == [True]


async def test_database_restart_during_model_call_loses_no_reply(installation, postgres):
    release_event = block_cheap_model(installation)
    process = await spawn_node(installation, "first", models=True)
    await installation.mailbox.deliver_email(build_email(TENT_QUESTION).as_bytes())
    await wait_until(lambda: installation.models.requests)

    await asyncio.to_thread(postgres.stop_server)
    release_event.set()
    await installation.mailbox.deliver_email(build_email(PASSWORD_QUESTION, "bo@example.org").as_bytes())
    await asyncio.sleep(2)
    assert await get_health_status(process) == 503
    await asyncio.to_thread(postgres.start_server)
    installation.database.close()
    await wait_until(lambda: len(installation.mailbox.sent_emails) >= 2)
    await installation.wait_until_idle()

    assert sorted(email.recipients[0] for email in installation.mailbox.sent_emails) == [
        "ada@example.org",
        "bo@example.org",
    ]
    assert TENT_ANSWER in installation.list_emails_to("ada@example.org")[0].text
    assert process.returncode is None
