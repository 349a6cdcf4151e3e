"""PostgreSQL behind PgBouncer in transaction mode, where consecutive transactions use different server sessions."""

import asyncio
import os
from contextlib import closing

import psycopg
import pytest

from bot.db.database import Database
from bot.db.models.conversations import Conversation
from bot.pipeline.queue import migrate_queue_schema
from tests.bot.data_lifecycle.inspection import dump_comparable_tables, run_cli
from tests.bot.installation import HOURS_ANSWER, HOURS_QUESTION, PASSWORD_ANSWER, PASSWORD_QUESTION, Installation
from tests.servers.postgres import run_pgbouncer

pytestmark = pytest.mark.postgres

SESSION_STATE_QUERY = """
SELECT 'prepared ' || name FROM pg_prepared_statements
UNION ALL SELECT 'setting ' || name FROM pg_settings WHERE source = 'session'
    AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')
UNION ALL SELECT 'lock ' || objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""


@pytest.fixture
def pooled_url(postgres):
    """The URL of an empty database, through PgBouncer."""
    direct_url = postgres.create_database(template="template0")
    with run_pgbouncer(postgres) as get_pooled_url:
        yield get_pooled_url(direct_url)
    postgres.drop_database(direct_url)


def list_session_state(pooled_url):
    """Return what remains in the pool's server sessions. Each open transaction occupies another one."""
    connections = [psycopg.connect(pooled_url) for _ in range(15)]
    try:
        return [row for connection in connections for row in connection.execute(SESSION_STATE_QUERY)]
    finally:
        for connection in connections:
            connection.close()


def migrate_all_schemas(url):
    with closing(Database(url)) as database:
        engine = database.create_queue_engine()
        migrate_queue_schema(engine)
        engine.dispose()


async def test_migration_serving_backup_restore_and_erasure_work_through_pgbouncer(
    installation, pooled_url, monkeypatch
):
    await run_cli("backup", "corpus.zip")
    direct_url = os.environ["DESKHAND_DATABASE_URL"]
    await asyncio.gather(*(asyncio.to_thread(migrate_all_schemas, pooled_url) for _ in range(2)))
    monkeypatch.setenv("DESKHAND_DATABASE_URL", pooled_url)
    await run_cli("restore", "corpus.zip", "--carry-on")
    pooled = Installation(
        installation.home, installation.mailbox, installation.slack, installation.models, load_demo_corpus=False
    )
    try:
        assert pooled.database.url.endswith(pooled_url.partition("@")[2]) and pooled_url != direct_url
        await pooled.start_service(slack=False)
        assert PASSWORD_ANSWER in (await pooled.send_and_get_reply(PASSWORD_QUESTION, "ada@example.org")).text
        assert HOURS_ANSWER in (await pooled.send_and_get_reply(HOURS_QUESTION, "bo@example.org")).text
        await pooled.stop_service()
        expected_tables = dump_comparable_tables(pooled.database)

        await run_cli("backup", "backup.zip")
        await run_cli("forget", "ada@example.org", "--yes")
        assert [row.requester.id for row in pooled.list_rows(Conversation)] == ["bo@example.org"]
        await run_cli("restore", "backup.zip", "--replace", "--carry-on")

        assert dump_comparable_tables(pooled.database) == expected_tables
        assert list_session_state(pooled_url) == []
    finally:
        await pooled.stop_service()
        pooled.database.close()
