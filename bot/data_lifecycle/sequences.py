"""Reads and advances each table's id sequence, which may be higher than the table's highest remaining id."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, Table, func, select, text

_SEQUENCE_SQL = "CAST(pg_get_serial_sequence(quote_ident(:table), :column) AS regclass)"


def read_sequences(connection: Connection, tables: Iterable[Table]) -> dict[str, int]:
    last_ids = {}
    for table in tables:
        if (column := table.autoincrement_column) is None:
            continue
        if connection.dialect.name == "sqlite":
            sequence_value = connection.scalar(
                text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name}
            )
        else:
            sequence_value = connection.scalar(
                text(f"SELECT pg_sequence_last_value({_SEQUENCE_SQL})"), _get_sequence_parameters(table)
            )
        last_ids[table.name] = max(sequence_value or 0, connection.scalar(select(func.max(column))) or 0)
    return last_ids


def advance_sequences(connection: Connection, tables: Iterable[Table], min_last_ids: Mapping[str, int]) -> None:
    tables_by_name = {table.name: table for table in tables}
    for name, current_id in read_sequences(connection, tables_by_name.values()).items():
        if not (last_id := max(current_id, min_last_ids.get(name, 0))):
            continue
        if connection.dialect.name == "sqlite":
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), {"name": name})
            connection.execute(
                text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), {"name": name, "last": last_id}
            )
        else:
            connection.execute(
                text(f"SELECT setval({_SEQUENCE_SQL}, :last)"),
                _get_sequence_parameters(tables_by_name[name]) | {"last": last_id},
            )


def _get_sequence_parameters(table: Table) -> dict[str, object]:
    return {"table": table.name, "column": table.primary_key.columns[0].name}
