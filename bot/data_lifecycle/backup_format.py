"""The database-independent backup format: a zip of a manifest, deskhand.toml, and each table as JSON Lines."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from zipfile import BadZipFile, ZipFile

from pydantic import AfterValidator, AwareDatetime, BaseModel, NonNegativeInt, ValidationError
from sqlalchemy import Date, DateTime, LargeBinary, Table
from sqlmodel.sql.sqltypes import UTCDateTime

from bot.data_lifecycle.rows import RawRow
from bot.db.migrations.upgrade import REVISIONS
from bot.errors import UserError
from knowledge.nesting import load_json

MANIFEST_FILE_NAME, CONFIG_FILE_NAME = "deskhand-backup.json", "deskhand.toml"
FORMAT_VERSION = 1
MAX_ROW_BYTES = 256_000_000
_MAX_METADATA_BYTES = 10_000_000
_BATCH_BYTES = 1_000_000
_COLUMN_PARSERS: dict[type, Callable[[Any], object]] = {
    UTCDateTime: datetime.fromisoformat,
    DateTime: datetime.fromisoformat,
    Date: date.fromisoformat,
    LargeBinary: partial(b64decode, validate=True),
}


class _ManifestHeader(BaseModel, frozen=True):
    """The manifest fields that every format version has."""

    format: int
    revision: str


class BackupManifest(_ManifestHeader, frozen=True):
    made_at: Annotated[AwareDatetime, AfterValidator(lambda timestamp: timestamp.astimezone(UTC))]
    rows: dict[str, NonNegativeInt]
    last_ids: dict[str, NonNegativeInt]


def write_table(zip_file: ZipFile, table_name: str, rows: Iterable[RawRow]) -> int:
    row_count = 0
    with zip_file.open(_get_member_name(table_name), "w", force_zip64=True) as member:
        for row in rows:
            line = json.dumps(row, default=_serialize_value, separators=(",", ":")).encode()
            if len(line) >= MAX_ROW_BYTES:
                raise UserError(f"A row of {table_name} exceeds the limit of {MAX_ROW_BYTES // 10**6} MB. Remove it.")
            member.write(line + b"\n")
            row_count += 1
    return row_count


class BackupArchive:
    """An open backup that has passed its integrity and version checks."""

    def __init__(self, path: Path, zip_file: ZipFile, limit_gb: float) -> None:
        self._path, self._zip_file = path, zip_file
        sizes = {member_info.filename: member_info.file_size for member_info in zip_file.infolist()}
        if MANIFEST_FILE_NAME not in sizes:
            raise _build_not_a_backup_error(path)
        if sum(sizes.values()) > limit_gb * 10**9:
            raise UserError(f"{path} unpacks to more than the limit of {limit_gb:g} GB. Raise it with --limit-gb.")
        if max(sizes[MANIFEST_FILE_NAME], sizes.get(CONFIG_FILE_NAME, 0)) > _MAX_METADATA_BYTES:
            raise self.build_corruption_error("its manifest or its config is too large")
        if corrupt_member := zip_file.testzip():
            raise self.build_corruption_error(f"{corrupt_member} fails its checksum")
        self.manifest = self._read_manifest()
        self.config = zip_file.read(CONFIG_FILE_NAME) if CONFIG_FILE_NAME in sizes else None
        if missing_tables := [name for name in self.manifest.rows if _get_member_name(name) not in sizes]:
            raise self.build_corruption_error(f"the table {missing_tables[0]} is missing")

    def iter_batches(self, table: Table) -> Iterator[list[RawRow]]:
        parsers = {
            column.name: parse
            for column in table.columns
            for column_type, parse in _COLUMN_PARSERS.items()
            if isinstance(column.type, column_type)
        }
        column_names, batch_bytes, row_count = set(table.columns.keys()), 0, 0
        batch: list[RawRow] = []
        with self._zip_file.open(_get_member_name(table.name)) as member:
            while line := member.readline(MAX_ROW_BYTES):
                if line.isspace():
                    continue
                row_count += 1
                try:
                    row = load_json(line.decode())
                    if not isinstance(row, dict) or row.keys() != column_names:
                        raise ValueError
                    row.update({name: parse(row[name]) for name, parse in parsers.items() if row[name] is not None})
                except ValueError, TypeError:
                    raise self.build_corruption_error(f"row {row_count} of {table.name} cannot be read") from None
                batch.append(row)
                if (batch_bytes := batch_bytes + len(line)) >= _BATCH_BYTES:
                    yield batch
                    batch, batch_bytes = [], 0
        if row_count != self.manifest.rows[table.name]:
            raise self.build_corruption_error(
                f"{table.name} has {row_count} rows, but the manifest lists {self.manifest.rows[table.name]}"
            )
        if batch:
            yield batch

    def build_corruption_error(self, cause: str) -> UserError:
        return _build_corruption_error(self._path, cause)

    def _read_manifest(self) -> BackupManifest:
        content = self._zip_file.read(MANIFEST_FILE_NAME)
        try:
            header = _ManifestHeader.model_validate_json(content)
            if header.format > FORMAT_VERSION or header.revision not in REVISIONS:
                raise UserError(f"{self._path} was made by a newer Deskhand. Upgrade Deskhand to restore it.")
            return BackupManifest.model_validate_json(content)
        except ValidationError:
            raise self.build_corruption_error("its manifest cannot be read") from None


@contextmanager
def open_backup(path: Path, limit_gb: float) -> Iterator[BackupArchive]:
    with _translate_zip_errors(path):
        zip_file = ZipFile(path)
    with zip_file:
        with _translate_zip_errors(path):
            backup = BackupArchive(path, zip_file, limit_gb)
        yield backup


def is_backup(path: Path) -> bool:
    try:
        with _translate_zip_errors(path), ZipFile(path) as zip_file:
            return MANIFEST_FILE_NAME in zip_file.namelist()
    except UserError:
        return False


@contextmanager
def _translate_zip_errors(path: Path) -> Iterator[None]:
    try:
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                raise _build_not_a_backup_error(path)
        yield
    except OSError as error:
        raise UserError(
            f"{path} cannot be read: {error.strerror or error}. Pass a file that `deskhand backup` wrote."
        ) from None
    except BadZipFile, zlib.error, EOFError, RuntimeError, ValueError:  # the last two: encrypted, or invalid headers
        raise _build_corruption_error(path, "it is truncated, or cannot be decompressed") from None


def _build_not_a_backup_error(path: Path) -> UserError:
    return UserError(f"{path} is not a backup. Pass an unmodified file that `deskhand backup` wrote.")


def _build_corruption_error(path: Path, cause: str) -> UserError:
    return UserError(f"{path} is corrupt: {cause}. Nothing was changed. Copy it again, or use another backup.")


def _get_member_name(table_name: str) -> str:
    return f"tables/{table_name}.jsonl"


def _serialize_value(value: date | bytes) -> str:
    return b64encode(value).decode() if isinstance(value, bytes) else value.isoformat()
