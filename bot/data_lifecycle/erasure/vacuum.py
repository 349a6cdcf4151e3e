"""Removes deleted data that remains in the search index and in the database's files."""

from contextlib import closing
from pathlib import Path
from sqlite3 import OperationalError

from bot.db.database import Database
from bot.db.models import metadata
from bot.db.models.cluster import ClusterNode
from bot.errors import UserError


def delete_index_files(index_directory: Path) -> None:
    """Delete the index, which is rebuilt on its next use. Subdirectories hold builds in progress, and are skipped."""
    try:
        for path in index_directory.glob("*"):
            if path.is_file():
                path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{index_directory} cannot be emptied: {error.strerror}. Delete it, and try again.") from None


def vacuum_database(database: Database) -> None:
    """Rebuild the database's files, since their free pages retain deleted text."""
    if database.is_shared:
        _vacuum_postgres(database)
    else:
        _vacuum_sqlite(database)


def _vacuum_postgres(database: Database) -> None:
    """Rewrite each table and its statistics, except the heartbeats' table, whose lock could cost a node its lease."""
    table_names = ", ".join(f'"{name}"' for name in metadata.tables if name != ClusterNode.__tablename__)
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {table_names}")


def _vacuum_sqlite(database: Database) -> None:
    """Rebuild the file and truncate its write-ahead log."""
    with closing(database.engine.raw_connection()) as connection:  # VACUUM cannot run in a transaction
        cursor = connection.cursor()
        try:
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            [(is_blocked, _, _)] = cursor.fetchall()
            cause = "another program, such as a backup, is reading it" if is_blocked else ""
        except OperationalError as error:
            cause = str(error)
    if cause:
        raise UserError(f"The rows were deleted, but their data remains in the database file: {cause}. Run it again.")
