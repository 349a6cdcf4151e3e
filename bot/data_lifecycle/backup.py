"""Writes a consistent snapshot of the installation to one file. It is synchronous, and does not block writers."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from bot.data_lifecycle.backup_format import (
    CONFIG_FILE_NAME,
    FORMAT_VERSION,
    MANIFEST_FILE_NAME,
    BackupManifest,
    is_backup,
    write_table,
)
from bot.data_lifecycle.files import open_private_file
from bot.data_lifecycle.rows import iter_raw_rows
from bot.data_lifecycle.sequences import read_sequences
from bot.db.columns import get_current_time
from bot.db.database import Database
from bot.db.migrations.upgrade import REVISIONS
from bot.db.models import metadata
from bot.db.models.cluster import ClusterNode
from bot.errors import UserError


def create_backup(database: Database, config_path: Path, path: Path) -> BackupManifest:
    if path.exists() and not is_backup(path):
        raise UserError(f"{path} exists, and is not a backup. Choose another name.")
    tables = [table for table in metadata.sorted_tables if table.name != ClusterNode.__tablename__]
    config_content = _read_config(config_path)
    with (
        open_private_file(path) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as zip_file,
        database.open_read_session() as session,
    ):
        manifest = BackupManifest(
            format=FORMAT_VERSION,
            revision=REVISIONS[-1],
            made_at=get_current_time(),
            rows={table.name: write_table(zip_file, table.name, iter_raw_rows(session, table)) for table in tables},
            last_ids=read_sequences(session.connection(), tables),
        )
        zip_file.writestr(MANIFEST_FILE_NAME, manifest.model_dump_json(indent=2))
        if config_content is not None:
            zip_file.writestr(CONFIG_FILE_NAME, config_content)
    return manifest


def _read_config(config_path: Path) -> bytes | None:
    try:
        return config_path.read_bytes() if config_path.exists() else None
    except OSError as error:
        raise UserError(f"{config_path} cannot be read: {error.strerror}. Check its permissions.") from None
