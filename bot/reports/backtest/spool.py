"""Groups unordered messages into threads in a temporary SQLite file, so that memory use is bounded."""

import sqlite3
from collections.abc import Iterator, Sequence

from pydantic import TypeAdapter

from bot.reports.backtest.threads import ArchivedMessage

MAX_THREAD_MESSAGES = 30

_MESSAGE_ADAPTER = TypeAdapter(ArchivedMessage)
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE message (
    id, fingerprint, thread_key, parent_id, subject_key, is_reply, sent_at, content, UNIQUE (id, fingerprint)
);
CREATE INDEX message_thread_key ON message (thread_key);
CREATE INDEX message_subject_key ON message (subject_key, sent_at);
CREATE TABLE thread_link (thread_key PRIMARY KEY, thread_id) WITHOUT ROWID;
CREATE INDEX thread_link_thread_id ON thread_link (thread_id);
"""
# A reply may come from an address other than its parent's recipient, or have no parent id and only repeat the subject.
_UNLINKED_REPLIES_QUERY = """
SELECT reply.thread_key, CASE WHEN reply.parent_id != ''
    THEN (SELECT thread_key FROM message WHERE id = reply.parent_id GROUP BY id HAVING count(*) = 1)
    ELSE (SELECT thread_key FROM message
          WHERE subject_key = reply.subject_key AND sent_at <= reply.sent_at AND rowid != reply.rowid
          ORDER BY sent_at DESC LIMIT 1)
END FROM message AS reply WHERE reply.is_reply AND reply.subject_key != ''
"""
_THREADS_QUERY = """
SELECT thread_id FROM message JOIN thread_link USING (thread_key)
GROUP BY thread_id ORDER BY min(sent_at) DESC, min(fingerprint)
"""
_MESSAGES_QUERY = """
SELECT content FROM thread_link JOIN message USING (thread_key) WHERE thread_id = ?
ORDER BY is_reply, sent_at, fingerprint LIMIT ?
"""


class MessageSpool:
    def __init__(self) -> None:
        # An empty name creates a private temporary file that is removed even if the process crashes.
        self._connection = sqlite3.connect("")
        self._connection.executescript(_SCHEMA)

    def add_message(
        self, message: ArchivedMessage, thread_keys: Sequence[str], parent_id: str = "", subject_key: str = ""
    ) -> bool:
        """Store `message` and merge all threads that share one of `thread_keys`. Return False for a duplicate."""
        row = (
            message.id,
            message.fingerprint,
            thread_keys[0],
            parent_id,
            subject_key,
            message.is_reply,
            message.sent_at.timestamp(),
        )
        cursor = self._connection.execute(
            "INSERT OR IGNORE INTO message VALUES (?,?,?,?,?,?,?,?)", (*row, _MESSAGE_ADAPTER.dump_json(message))
        )
        if cursor.rowcount:
            self._merge_threads(thread_keys)
        return bool(cursor.rowcount)

    def iter_threads(self) -> Iterator[tuple[ArchivedMessage, ...]]:
        """Yield threads, newest first. To tolerate clock skew, non-replies sort before replies within a thread."""
        for thread_key, parent_thread_key in self._connection.execute(_UNLINKED_REPLIES_QUERY):
            if parent_thread_key:
                self._merge_threads([thread_key, parent_thread_key])
        for (thread_id,) in self._connection.execute(_THREADS_QUERY):
            rows = self._connection.execute(_MESSAGES_QUERY, (thread_id, MAX_THREAD_MESSAGES))
            yield tuple(_MESSAGE_ADAPTER.validate_json(content) for (content,) in rows)

    def is_empty(self) -> bool:
        return self._connection.execute("SELECT 1 FROM message").fetchone() is None

    def close(self) -> None:
        self._connection.close()

    def _merge_threads(self, thread_keys: Sequence[str]) -> None:
        query = f"SELECT DISTINCT thread_id FROM thread_link WHERE thread_key IN ({','.join('?' * len(thread_keys))})"
        thread_id, *other_thread_ids = sorted(
            existing_id for (existing_id,) in self._connection.execute(query, thread_keys)
        ) or [thread_keys[0]]
        self._connection.executemany(
            "UPDATE thread_link SET thread_id = ? WHERE thread_id = ?",
            [(thread_id, other_id) for other_id in other_thread_ids],
        )
        self._connection.executemany(
            "INSERT OR IGNORE INTO thread_link VALUES (?, ?)", [(thread_key, thread_id) for thread_key in thread_keys]
        )
