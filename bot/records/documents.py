"""Record extraction from a file, for `deskhand records extract`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sqlmodel import Session, col, select

from bot.config.records import RecordType
from bot.db.database import Database
from bot.db.models.records import Record
from bot.errors import UserError
from bot.records import repository
from bot.records.drafts import RecordDraft, to_single_line
from bot.records.extractor import RecordExtractor
from bot.records.sources import load_file_source
from routing.execution_log import ExecutionLog


async def extract_file_records(
    database: Database,
    extractor: RecordExtractor,
    record_types: Mapping[str, RecordType],
    type_name: str,
    path: Path,
    customer: str = "",
    project: str = "",
) -> tuple[list[Record], list[str]]:
    """Return the new, unsaved records in `path`, and notices for the operator. Reading the file blocks."""
    if (record_type := record_types.get(type_name)) is None:
        configured_types = ", ".join(record_types) or "none yet"
        raise UserError(
            f"There is no record type {type_name!r}. "
            f"Add [records.{type_name}] to deskhand.toml. Configured types: {configured_types}."
        )
    source = load_file_source(path)
    with database.open_read_session() as session:
        # Without identifiers, a second extraction could reword the values and bypass deduplication.
        existing_query = (
            select(Record.id)
            .where(Record.similarity_key == repository.compute_source_similarity_key(type_name, source))
            .order_by(col(Record.id))
        )
        if not record_type.identifiers and (record_ids := session.exec(existing_query).all()):
            return [], [f"This file was already extracted into records {', '.join(map(str, record_ids))}."]
    extracted_drafts = [
        RecordDraft.from_json(record_type, raw_record)
        for raw_record in await extractor.extract_records(type_name, source, ExecutionLog())
    ]
    customer, project = to_single_line(customer), to_single_line(project)
    drafts = [
        replace(draft, customer=customer or draft.customer, project=project or draft.project)
        for draft in extracted_drafts
    ]
    records = list(
        repository.build_records(type_name, record_type, drafts, source, trusted_text=f"{customer}\n{project}")
    )

    def find_duplicate_ids(session: Session) -> list[int | None]:
        return [
            duplicate.id if (duplicate := repository.find_duplicate(session, record)) else None for record in records
        ]

    duplicate_ids = await database.run_read(find_duplicate_ids)
    notices = [f"Already filed as record {record_id}." for record_id in duplicate_ids if record_id]
    new_records = [record for record, duplicate in zip(records, duplicate_ids, strict=True) if not duplicate]
    return new_records, [
        *source.read_errors,
        *(notices if extracted_drafts else [f"No {type_name} record was found in {path}."]),
    ]
