"""The search index over a corpus. Its directory is a cache and may be deleted at any time."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

import numpy as np
from threadpoolctl import threadpool_limits

from knowledge.encoders.embedder import get_embedder
from knowledge.encoders.language import EncoderLanguage
from knowledge.encoders.model import FloatArray
from knowledge.encoders.reranker import get_reranker
from knowledge.search.catalog import IntArray, InvertedIndex
from knowledge.search.snapshot import IndexSnapshot, StaleSnapshotError
from knowledge.search.vectors import VectorStore
from knowledge.sources import Corpus

IndexProgressCallback = Callable[[int, int], None]

_ENCODING_BATCH_SIZE = 64
"""Also the maximum that a query waits for. A larger change is searched by keyword until `build_index` has run."""


class SearchIndex:
    """Methods are blocking and thread-safe. Several processes may share the directory."""

    def __init__(self, corpus: Corpus, directory: Path) -> None:
        # Searches multiply small matrices, for which multithreaded BLAS is ten times slower under load.
        threadpool_limits(1, "blas")
        self._corpus = corpus
        self._directory = directory
        self._stores = {
            language: VectorStore(corpus, directory, get_embedder(language)) for language in get_args(EncoderLanguage)
        }
        self._lock = threading.Lock()
        self._version: str | None = None
        self._snapshot: IndexSnapshot | None = None

    def run_on_snapshot[T](self, reader: Callable[[IndexSnapshot], T]) -> T:
        """Call `reader` with the current snapshot, retrying if a source is removed during the call."""
        while True:
            try:
                return reader(self._get_current_snapshot())
            except StaleSnapshotError:
                self._version = None

    def is_complete(self) -> bool:
        return self.run_on_snapshot(
            lambda snapshot: all(
                snapshot.has_vectors(language, snapshot.get_indexed_rows(language)) for language in self._stores
            )
        )

    def build_index(
        self,
        on_progress: IndexProgressCallback | None = None,
        stop_event: threading.Event | None = None,
        *,
        cross_language: bool = True,
    ) -> None:
        """Download the models, build the inverted index and encode all missing vectors.

        `on_progress` receives the encoded and total text counts. Vectors encoded before `stop_event` is set are kept.
        If `cross_language` is false, English rows get no multilingual vectors.
        """
        self.run_on_snapshot(self._download_models)
        self.run_on_snapshot(
            lambda snapshot: self._encode_backlog(
                snapshot, self._list_backlog(snapshot, cross_language=cross_language), on_progress, stop_event
            )
        )

    def get_vectors(self, language: EncoderLanguage, texts: Sequence[str]) -> FloatArray:
        """Embed `texts`, caching their vectors in the corpus."""
        return self._stores[language].encode_texts(texts)

    def _get_current_snapshot(self) -> IndexSnapshot:
        with self._lock:
            version = self._corpus.get_version()
            if self._snapshot is None or version != self._version:
                self._snapshot, self._version = self._build_snapshot(), version
            if any(space.is_outdated for space in self._snapshot.vector_spaces.values()):
                self._snapshot = self._reload_vectors(self._snapshot)
            return self._snapshot

    def _build_snapshot(self) -> IndexSnapshot:
        source_metadata = sorted(self._corpus.list_source_metadata(), key=lambda metadata: metadata.key)
        saved_catalog = InvertedIndex.from_directory(self._directory)
        catalog = saved_catalog.sync_with_corpus(
            self._corpus, np.array([metadata.key for metadata in source_metadata], np.int64)
        )
        if catalog is not saved_catalog:
            catalog.save_to_directory(self._directory)
        snapshot = IndexSnapshot(self._corpus, source_metadata, catalog, self._stores)
        self._encode_small_backlog(snapshot)
        return snapshot

    def _reload_vectors(self, snapshot: IndexSnapshot) -> IndexSnapshot:
        """Rebuild `snapshot` after a vector file was replaced or deleted, restoring vectors from the corpus."""
        self._encode_small_backlog(snapshot)
        return IndexSnapshot(self._corpus, snapshot.source_metadata, snapshot.catalog, self._stores)

    def _encode_small_backlog(self, snapshot: IndexSnapshot) -> None:
        backlog = self._list_backlog(snapshot, cross_language=False)
        if sum(len(rows) for _, rows in backlog) <= _ENCODING_BATCH_SIZE:
            with contextlib.suppress(StaleSnapshotError):
                self._encode_backlog(snapshot, backlog)

    def _list_backlog(self, snapshot: IndexSnapshot, *, cross_language: bool) -> list[tuple[EncoderLanguage, IntArray]]:
        """Return one row for each text that was never encoded, grouped by encoder, in priority order."""
        # FAQ entries are few and carry most of the traffic. Multilingual vectors of English rows are needed least.
        groups = [
            (language, mask & (snapshot.is_faq == is_faq))
            for is_faq in (True, False)
            for language, mask in snapshot.language_masks.items()
        ]
        if cross_language:
            groups += [
                ("multilingual", snapshot.cross_language_rows & (snapshot.is_faq == is_faq)) for is_faq in (True, False)
            ]
        digests = snapshot.catalog.rows["text"]
        backlog = []
        for language, mask in groups:
            rows = np.flatnonzero(mask & np.isin(digests, self._stores[language].find_unencoded(digests[mask])))
            backlog.append((language, np.sort(rows[np.unique(digests[rows], return_index=True)[1]])))
        return backlog

    def _encode_backlog(
        self,
        snapshot: IndexSnapshot,
        backlog: list[tuple[EncoderLanguage, IntArray]],
        on_progress: IndexProgressCallback | None = None,
        stop_event: threading.Event | None = None,
    ) -> None:
        completed_count, total_count = 0, sum(len(rows) for _, rows in backlog)
        for language, rows in backlog:
            store = self._stores[language]
            for start in range(0, len(rows), _ENCODING_BATCH_SIZE):
                if stop_event and stop_event.is_set():
                    return
                completed_count += len(
                    store.encode_texts(snapshot.get_texts(rows[start : start + _ENCODING_BATCH_SIZE]))
                )
                if on_progress:
                    on_progress(completed_count, total_count)
            store.write_table(snapshot.catalog.rows["text"][snapshot.get_indexed_rows(language)])

    @staticmethod
    def _download_models(snapshot: IndexSnapshot) -> None:
        for language in snapshot.language_masks:
            get_embedder(language).download_model()
        if "english" in snapshot.language_masks:
            get_reranker().download_model()
