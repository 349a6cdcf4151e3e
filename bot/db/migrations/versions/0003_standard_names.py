"""Rename tables, columns, JSON keys and values to standard terms"""

import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

type Renames = Mapping[str, str]

_BATCH_ROWS = 500

_TABLES = {
    "confirmation": "address_confirmation",
    "crew": "cluster_node",
    "extraction": "extraction_job",
    "file": "inbound_file",
    "incident_told": "incident_notification",
    "knowledge_build": "knowledge_sync_run",
    "lesson": "faq_candidate",
    "model_fault": "model_failure",
    "past_lesson": "historical_faq_candidate",
    "past_question": "historical_question",
    "position": "channel_cursor",
    "proposal": "tool_approval",
    "retraction": "faq_retraction",
    "review": "question_review",
    "rule_firing": "rule_execution",
    "sign_in": "login_token",
    "sign_in_attempt": "login_attempt",
    "spend": "token_usage",
}

# The remaining constants use the new table and column names.
_COLUMNS = {
    "address_confirmation": {"delivery_id": "outbox_id", "request": "request_text", "confirmed": "is_confirmed"},
    "api_token": {"account": "account_name"},
    "audit": {"who": "actor", "what": "action", "at": "created_at"},
    "calibration": {"at": "created_at"},
    "cluster_node": {"seen_at": "heartbeat_at", "leads": "is_leader", "problems": "channel_errors"},
    "conversation": {
        "asker": "requester",
        "place": "destination",
        "listening_to": "active_sender_id",
        "task_for": "task_access_context",
    },
    "digest": {"token": "idempotency_key", "attempt": "attempt_count"},
    "draft": {"delivery_id": "outbox_id", "ending": "resolution"},
    "evaluation": {"at": "created_at"},
    "extraction_job": {"read_to": "last_message_id", "attempts": "attempt_count", "problem": "error"},
    "faq_retraction": {"at": "retracted_at"},
    "form_post": {"at": "created_at"},
    "handoff": {
        "asker": "requester_id",
        "urgent": "is_urgent",
        "owner": "assignee_id",
        "owner_name": "assignee_name",
        "merged_into": "merged_into_id",
        "heard": "follow_up_count",
        "escalated": "is_escalated",
    },
    "historical_faq_candidate": {"asker": "requester_id", "at": "asked_at"},
    "historical_question": {
        "persons_reply": "agent_reply",
        "expect": "expected_ids",
        "newest_key": "max_source_key",
        "asker": "requester_id",
        "at": "asked_at",
    },
    "inbound_file": {"arrival_id": "inbound_event_id", "problem": "error"},
    "inbox": {"sender": "sender_id", "echoes": "loop_count", "earlier_in_batch": "batched_event_ids"},
    "incident": {"about": "description", "by": "created_by"},
    "incident_notification": {"person": "person_id"},
    "knowledge_file": {"stamp": "fingerprint"},
    "knowledge_location": {"removed": "is_removed"},
    "knowledge_source": {"texts": "text_count"},
    "knowledge_sync_run": {"at": "created_at"},
    "login_attempt": {"address": "client_address", "at": "created_at"},
    "login_token": {"account": "account_name"},
    "message": {
        "clearance": "visibility",
        "arrival_id": "inbound_event_id",
        "delivery_id": "outbox_id",
        "at": "created_at",
    },
    "model_failure": {"failures": "failure_count"},
    "outbox": {
        "to": "destination",
        "under_id": "parent_id",
        "arrival_id": "inbound_event_id",
        "reviewed": "is_reviewed",
        "attempts": "attempt_count",
        "mailed_at": "submitted_at",
    },
    "participant": {"person": "person_id"},
    "pause": {"by": "paused_by", "since": "paused_at"},
    "person_fact": {"person": "person_id"},
    "question_review": {"sampled": "is_sampled", "expect": "expected_ids", "newest_key": "max_source_key"},
    "record": {"doubts": "review_reasons", "kin": "similarity_key", "filing": "idempotency_key"},
    "rule_execution": {"at": "executed_at"},
    "run": {
        "arrival_id": "inbound_event_id",
        "cited": "cited_sources",
        "discarded": "is_discarded",
        "at": "created_at",
    },
    "thread_key": {"private": "is_private"},
    "token_usage": {"calls": "call_count"},
    "tool_approval": {"standing": "access_context", "attempts": "attempt_count", "settled": "is_settled"},
    "triage": {
        "doubts": "review_reasons",
        "opinion": "model_classification",
        "model_fault": "model_error",
        "read_to": "last_message_id",
        "handoff_as_of": "handoff_updated_at",
        "at": "updated_at",
    },
}

_INBOX_PURPOSES = {"unasked": "unsolicited", "overheard": "observed", "for_person": "handoff", "click": "action"}

_DESTINATION_KEYS = {"token": "token_id", "notify": "notification_address", "link": "conversation_url"}
_CONTENT_KEYS = {"form": "kind", "loud": "broadcast", "calls": "mention_user_id"}
_ACCESS_KEYS = {"clearance": "visibility"}
_TRIAL_KEYS = {"is_right": "is_correct"}

# For each column, the keys to rename in the objects at each dotted path. A path applies to every item of a list.
_JSON_KEYS: dict[tuple[str, str], dict[str, Renames]] = {
    ("calibration", "content"): {
        "": {"trust": "confidence_weights"},
        "trials": _TRIAL_KEYS,
        "verdicts.trials": _TRIAL_KEYS,
    },
    ("conversation", "destination"): {"": _DESTINATION_KEYS},
    ("conversation", "task_access_context"): {"": _ACCESS_KEYS},
    ("conversation", "task_state"): {
        "turns": {"asked": "request_text", "attached": "attachment_text", "one_shot": "is_one_shot"},
        "turns.rounds": {"said": "text"},
        "turns.rounds.entries": {"is_hearsay": "is_untrusted", "changes": "is_write", "told": "is_reported"},
    },
    ("digest", "card"): {"": _CONTENT_KEYS},
    ("evaluation", "content"): {"": {"question": "question_digest", "place": "rank", "milliseconds": "latency_ms"}},
    ("inbox", "event"): {
        "": {
            "original": "original_text",
            "spam": "is_spam",
            "from_desk": "from_support_mailbox",
            "addressed": "addressee",
            "direct": "is_direct",
            "outsiders_read": "has_external_readers",
            "earlier": "thread_history",
            "problem": "error",
            "place": "destination",
            "at": "created_at",
            "trigger": "trigger_id",
        },
        "reply_to": _DESTINATION_KEYS,
        "destination": _DESTINATION_KEYS,
        "attachments": {"problem": "error"},
    },
    ("outbox", "content"): {"": _CONTENT_KEYS},
    ("outbox", "destination"): {"": _DESTINATION_KEYS},
    ("outbox", "thread"): {"": _DESTINATION_KEYS},
    ("tool_approval", "access_context"): {"": _ACCESS_KEYS},
    ("tool_approval", "result"): {"": {"refusal": "rejection_message"}},
    ("tool_approval", "write"): {"": {"repeatable": "is_idempotent"}},
}


def upgrade() -> None:
    for old_name, new_name in _TABLES.items():
        op.rename_table(old_name, new_name)
    for table_name, columns in _COLUMNS.items():
        for old_name, new_name in columns.items():
            op.alter_column(table_name, old_name, new_column_name=new_name)
    for table_name in sorted({*_TABLES.values(), *_COLUMNS}):
        _rename_indexes(table_name)
    for (table_name, column_name), renames_by_path in _JSON_KEYS.items():
        _rewrite_json_column(table_name, column_name, renames_by_path)
    purpose = sa.column("purpose", sa.String)
    renamed_purpose = sa.case(_INBOX_PURPOSES, value=purpose)
    op.execute(sa.table("inbox", purpose).update().where(purpose.in_(_INBOX_PURPOSES)).values(purpose=renamed_purpose))
    _reword_triage_reason()


def _reword_triage_reason() -> None:
    """Update a stored review reason, since a changed text would flag reviewed conversations again."""
    old_text, new_text = "The asker said that an answer", "The requester said that an answer"
    triage = sa.table("triage", sa.column("conversation_id"), sa.column("review_reasons", sa.JSON))
    query = triage.select().where(sa.cast(triage.c.review_reasons, sa.Text).contains(old_text))
    for conversation_id, reasons in op.get_bind().execute(query).all():
        update = triage.update().where(triage.c.conversation_id == conversation_id)
        op.get_bind().execute(update.values(review_reasons=[text.replace(old_text, new_text) for text in reasons]))


def _rename_indexes(table_name: str) -> None:
    """Recreate each single-column index whose generated name contains an old table or column name."""
    for index in sa.inspect(op.get_bind()).get_indexes(table_name):
        if len(index["column_names"]) > 1 or index.get("duplicates_constraint"):
            continue
        column_name = str(index["column_names"][0])
        if index["name"] != (new_name := f"ix_{table_name}_{column_name}"):
            op.drop_index(str(index["name"]), table_name)
            op.create_index(new_name, table_name, [column_name], unique=index["unique"])


def _rewrite_json_column(table_name: str, column_name: str, renames_by_path: Mapping[str, Renames]) -> None:
    """Rename keys in a JSON column, or in a text column that holds JSON, `_BATCH_ROWS` rows at a time."""
    connection = op.get_bind()
    table = sa.Table(table_name, sa.MetaData(), autoload_with=connection, resolve_fks=False)
    column = table.c[column_name]
    is_text = not isinstance(column.type, sa.JSON)
    keys = {f"key_{key.name}": key for key in table.primary_key}
    query = sa.select(column, *(key.label(name) for name, key in keys.items())).where(column.is_not(None))
    update = table.update().where(*(key == sa.bindparam(name) for name, key in keys.items()))
    # Renaming is idempotent, so it is harmless if SQLite returns a row again after its update.
    for rows in connection.execute(query, execution_options={"yield_per": _BATCH_ROWS}).mappings().partitions():
        changed_rows = []
        for row in rows:
            try:
                value = json.loads(row[column_name]) if is_text else row[column_name]
            except ValueError:
                continue  # its reader treats unparsable text as absent, before and after this revision
            if sum(_rename_keys(value, path, renames) for path, renames in renames_by_path.items()):
                changed_rows.append({**row, column_name: json.dumps(value, ensure_ascii=False) if is_text else value})
        if changed_rows:
            connection.execute(update, changed_rows)


def _rename_keys(value: Any, path: str, renames: Renames) -> int:
    """Rename keys in place in the objects at `path` within `value`, and return the number renamed."""
    if isinstance(value, list):
        return sum(_rename_keys(item, path, renames) for item in value)
    if not isinstance(value, dict):
        return 0
    if path:
        key, _, subpath = path.partition(".")
        return _rename_keys(value.get(key), subpath, renames)
    old_keys = [key for key in renames if key in value]
    for key in old_keys:
        value[renames[key]] = value.pop(key)
    return len(old_keys)
