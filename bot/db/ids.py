"""Disables SQLite's reuse of a deleted row's id.

With reuse, a running worker, a link or an old Approve button could act on another requester's conversation.
"""

from sqlalchemy import MetaData, Table, event


def disable_id_reuse(metadata: MetaData) -> None:
    """Enable AUTOINCREMENT on the current and future tables of `metadata`."""

    def enable_autoincrement(table: Table, parent: MetaData) -> None:
        if parent is metadata:
            table.dialect_kwargs["sqlite_autoincrement"] = True

    for table in metadata.tables.values():
        enable_autoincrement(table, metadata)
    event.listen(Table, "after_parent_attach", enable_autoincrement)
