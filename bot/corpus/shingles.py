"""Detects edited copies of a text by its shingles: the hashes of every three consecutive words."""

import re
import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from knowledge.sources import KnowledgeSource

type Shingles = NDArray[np.uint32]
"""Sorted and unique."""

_WORDS_PER_SHINGLE = 3
_HASH_MULTIPLIER = np.uint32(0x01000193)
_MAX_TEXTS_PER_SHINGLE = 20
"""Bounds the cost of a lookup when many texts share a template."""
# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD_PATTERN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def compute_shingles(sources: Iterable[KnowledgeSource]) -> Shingles:
    texts = ("\n".join((*source.questions, *(passage.text for passage in source.passages))) for source in sources)
    return np.unique(np.concatenate([np.empty(0, np.uint32), *map(_hash_word_windows, texts)]))


def encode_shingles(shingles: Shingles) -> bytes:
    return shingles.astype("<u4").tobytes()


def decode_shingles(content: bytes) -> Shingles:
    return np.frombuffer(content, "<u4").astype(np.uint32)


def subtract_shingles(shingles: Shingles, excluded: Shingles) -> Shingles:
    # Unlike `np.setdiff1d`, a binary search does not sort `excluded` again on each call.
    is_absent = np.searchsorted(excluded, shingles, "left") == np.searchsorted(excluded, shingles, "right")
    return shingles[is_absent]


class ShingleIndex:
    def __init__(self, texts: Sequence[Shingles]) -> None:
        hashes = np.concatenate([np.empty(0, np.uint32), *texts])
        order = np.argsort(hashes, kind="stable")
        self._hashes = hashes[order]
        self._text_indexes = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in texts])[order]

    def count_shared_shingles(self, shingles: Shingles) -> dict[int, int]:
        """Map the index of each text that contains any of `shingles` to the number that it contains."""
        starts, ends = np.searchsorted(self._hashes, shingles, "left"), np.searchsorted(self._hashes, shingles, "right")
        positions = [(starts + offset)[starts + offset < ends] for offset in range(_MAX_TEXTS_PER_SHINGLE)]
        text_indexes, counts = np.unique(self._text_indexes[np.concatenate(positions)], return_counts=True)
        return dict(zip(text_indexes.tolist(), counts.tolist(), strict=True))


def _hash_word_windows(text: str) -> NDArray[np.uint32]:
    words = np.fromiter(map(zlib.crc32, map(str.encode, _WORD_PATTERN.findall(text.casefold()))), np.uint32)
    width = min(_WORDS_PER_SHINGLE, len(words))
    hashes = np.zeros(len(words) - width + 1 if width else 0, np.uint32)
    for offset in range(width):
        hashes = hashes * _HASH_MULTIPLIER + words[offset : offset + len(hashes)]
    return hashes
