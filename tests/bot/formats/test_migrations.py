"""Each released snapshot keeps its data, whether it is upgraded in place or restored from a backup."""

import json
from collections import Counter
from contextlib import closing
from importlib import import_module

import pytest
from pydantic import TypeAdapter
from sqlalchemy import JSON

from bot.config.settings import Settings
from bot.data_lifecycle.restore_guards import RESTORE_ID_GAP
from bot.data_lifecycle.rows import iter_raw_rows
from bot.data_lifecycle.sequences import read_sequences
from bot.db.database import Database
from bot.db.models import metadata
from bot.learning.evaluation.metrics import QuestionScore
from routing.confidence.calibration import Calibration
from routing.tasks.state import TaskState
from tests.bot.data_lifecycle.inspection import dump_comparable_tables, dump_tables, run_cli
from tests.bot.formats.conftest import load_dump
from tests.bot.formats.generate_snapshot import SNAPSHOT_DIRECTORY

RENAMING_MIGRATION = import_module("bot.db.migrations.versions.0003_standard_names")
TEXT_JSON_TYPES = {
    ("calibration", "content"): Calibration,
    ("conversation", "task_state"): TaskState,
    ("evaluation", "content"): list[QuestionScore],
}


def open_database():
    return closing(Database(Settings().database_location))


def iter_json_leaves(value, path=()):
    """Yield the key path and value of each scalar. Paths omit list indexes, since sets are unordered."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from iter_json_leaves(item, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from iter_json_leaves(item, path)
    else:
        yield path, value


def iter_json_columns():
    """Yield each column that holds JSON, with the type that the application parses it as."""
    for table in metadata.sorted_tables:
        for column in table.columns:
            if isinstance(getattr(column.type, "impl_instance", None), JSON):
                yield column, column.type.value_type
            elif (table.name, column.name) in TEXT_JSON_TYPES:
                yield column, TEXT_JSON_TYPES[table.name, column.name]


def read_json_values(session, column):
    values = (row[column.name] for row in iter_raw_rows(session, column.table, column.is_not(None)))
    return [json.loads(value) if isinstance(value, str) else value for value in values]


def count_scalars(values):
    return Counter(scalar for _, scalar in iter_json_leaves(values))


def map_old_table_names(connection):
    """Return the name in `connection` of each current table that existed then."""
    names = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    old_names = {RENAMING_MIGRATION._TABLES.get(name, name): name for name in names}
    return {name: old_name for name, old_name in old_names.items() if name in metadata.tables}


def read_old_json_values(connection, column):
    if (table_name := map_old_table_names(connection).get(column.table.name)) is None:
        return []
    renames = RENAMING_MIGRATION._COLUMNS.get(column.table.name, {})
    cursor = connection.execute(f'SELECT * FROM "{table_name}"')
    names = [renames.get(name, name) for name, *_ in cursor.description]
    values = (dict(zip(names, row, strict=True)).get(column.name) for row in cursor)
    return [json.loads(value) for value in values if value is not None]


@pytest.fixture(scope="module")
def tables_upgraded_in_place(revision, tmp_path_factory):
    path = tmp_path_factory.mktemp("upgraded") / "deskhand.db"
    load_dump(revision, path).close()
    with closing(Database(path)) as database:
        return dump_comparable_tables(database)


def test_upgrade_preserves_rows_and_json_values(snapshot, released_database, tables_upgraded_in_place):
    with open_database() as database, database.open_read_session() as session:
        tables = dump_comparable_tables(database)
        json_columns = [(column, type_, read_json_values(session, column)) for column, type_ in iter_json_columns()]

    assert tables == tables_upgraded_in_place
    expected_counts = dict.fromkeys(tables, 0) | {
        name: released_database.execute(f'SELECT count(*) FROM "{old_name}"').fetchone()[0]
        for name, old_name in map_old_table_names(released_database).items()
    }
    assert {name: len(rows) for name, rows in tables.items()} == expected_counts | {"cluster_node": 0}
    for column, value_type, values in json_columns:
        assert count_scalars(values) == count_scalars(read_old_json_values(released_database, column)), column
        # A key that the migration failed to rename is either rejected by the parser or missing from its output.
        adapter = TypeAdapter(value_type)
        for value in values:
            parsed_value = adapter.dump_python(adapter.validate_json(json.dumps(value)), mode="json")
            assert set(iter_json_leaves(value)) <= set(iter_json_leaves(parsed_value)), column


@pytest.mark.sqlite
def test_upgrade_from_0001_clears_answer_cache_and_renames_purposes(tmp_path):
    with closing(load_dump("0001", tmp_path / "released.db")) as connection, connection:
        connection.execute("INSERT INTO answer_cache VALUES ('key', 'version', 'An unverified answer.', '[]')")
        for event_id, purpose in enumerate(("unasked", "overheard", "for_person", "click", "question"), 1):
            connection.execute("UPDATE inbox SET purpose = ? WHERE id = ?", (purpose, event_id))

    with closing(Database(tmp_path / "released.db")) as database:
        tables = dump_tables(database)

    assert tables["answer_cache"] == []
    assert {run.language for run in tables["run"]} == {""}
    purposes = [event.purpose for event in tables["inbox"][:5]]
    assert purposes == ["unsolicited", "observed", "handoff", "action", "question"]


@pytest.mark.parametrize(
    "dialect", [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("sqlite", "postgres")]
)
async def test_guarded_restore_advances_sequences_of_renamed_tables(released_database, revision, dialect):
    await run_cli("restore", SNAPSHOT_DIRECTORY / f"{revision}.zip")

    with open_database() as database, database.open_read_session() as session:
        last_ids = read_sequences(session.connection(), metadata.sorted_tables)
    old_names = map_old_table_names(released_database)
    old_last_ids = dict(released_database.execute("SELECT name, seq FROM sqlite_sequence"))
    for name in ("tool_approval", "inbound_file"):
        assert last_ids[name] == old_last_ids[old_names[name]] + RESTORE_ID_GAP
