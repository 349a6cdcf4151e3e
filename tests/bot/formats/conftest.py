"""Fixtures that load each released snapshot into the database under test, by each supported upgrade path."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import create_engine, make_url

from bot.config.settings import Settings
from bot.data_lifecycle.backup_format import open_backup
from bot.data_lifecycle.restore import load_backup_rows
from tests.bot.data_lifecycle.inspection import run_cli
from tests.bot.formats.generate_snapshot import SNAPSHOT_DIRECTORY

RELEASED_REVISIONS = sorted(path.stem for path in SNAPSHOT_DIRECTORY.glob("*.sql"))


def load_dump(revision, location):
    connection = sqlite3.connect(location)
    connection.executescript((SNAPSHOT_DIRECTORY / f"{revision}.sql").read_text())
    return connection


async def create_old_sqlite_database(revision):
    Settings().home.mkdir()
    load_dump(revision, Settings().database_location).close()


async def create_old_postgresql_database(revision):
    engine = create_engine(make_url(Settings().database_location).set(drivername="postgresql+psycopg"))
    with open_backup(SNAPSHOT_DIRECTORY / f"{revision}.zip", limit_gb=1) as backup, engine.begin() as connection:
        connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        load_backup_rows(connection, backup)
        # A backup omits the work queue, so schedule the conversations that were in it.
        connection.exec_driver_sql(
            "UPDATE conversation SET wake_at = now() "
            "WHERE id IN (SELECT conversation_id FROM inbox WHERE state = 'waiting')"
        )
    engine.dispose()


async def restore_snapshot(revision):
    await run_cli("restore", SNAPSHOT_DIRECTORY / f"{revision}.zip", "--carry-on")


@pytest.fixture(scope="session", params=RELEASED_REVISIONS)
def revision(request):
    return request.param


@pytest.fixture
def released_database(revision):
    """The snapshot in its original schema, as an in-memory SQLite connection."""
    with closing(load_dump(revision, ":memory:")) as connection:
        yield connection


@pytest.fixture(
    params=[
        pytest.param(create_old_sqlite_database, marks=pytest.mark.sqlite, id="sqlite-in-place"),
        pytest.param(restore_snapshot, marks=pytest.mark.sqlite, id="sqlite-restore"),
        pytest.param(create_old_postgresql_database, marks=pytest.mark.postgres, id="postgresql-in-place"),
        pytest.param(restore_snapshot, marks=pytest.mark.postgres, id="postgresql-restore"),
    ]
)
async def snapshot(request, revision):
    """Load the snapshot into the configured database. An old schema is migrated when the database is next opened."""
    await request.param(revision)
