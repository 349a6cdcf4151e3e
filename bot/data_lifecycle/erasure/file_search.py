"""Searches files in a resource-limited worker process, since a small file can consume unbounded time or memory."""

import hashlib
import multiprocessing
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from bot.data_lifecycle.erasure.file_text import FileSearchResult, search_content
from bot.data_lifecycle.erasure.redaction import MentionRedactor
from knowledge.readers.sandbox import limit_memory

SEARCH_TIMEOUT_SECONDS = 30
MAX_MEMORY_MEGABYTES = 2000


class FileSearcher:
    """Caches its results, because an erasure searches again after each pass. It can be used again after `close`."""

    def __init__(self) -> None:
        self._results: dict[tuple[bytes, MentionRedactor], FileSearchResult] = {}
        self._executor: ProcessPoolExecutor | None = None

    def search_file(self, content: bytes, redactor: MentionRedactor) -> FileSearchResult:
        key = hashlib.sha256(content).digest(), redactor
        if key not in self._results:
            self._results[key] = self._search_in_worker(content, redactor)
        return self._results[key]

    def close(self) -> None:
        if self._executor:
            self._executor.kill_workers()
            self._executor = None

    def _search_in_worker(self, content: bytes, redactor: MentionRedactor) -> FileSearchResult:
        self._executor = self._executor or ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), limit_memory, (MAX_MEMORY_MEGABYTES,)
        )
        try:
            return self._executor.submit(search_content, content, redactor).result(SEARCH_TIMEOUT_SECONDS)
        except TimeoutError:
            reason = f"it takes more than {SEARCH_TIMEOUT_SECONDS} s to search"
        except MemoryError, BrokenExecutor:
            reason = f"its parser crashed or needed more than {MAX_MEMORY_MEGABYTES} MB"
        self.close()
        return FileSearchResult(unsearched_reason=reason)
