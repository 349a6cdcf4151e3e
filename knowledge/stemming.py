"""Stemming of single English words, with the Snowball stemmer that the search index uses."""

import threading
from functools import lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

_MIN_STEM_LETTERS = 3
_analyzer = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer("english")).build()
_analyzer_lock = threading.Lock()  # An analyzer rejects concurrent callers.


@lru_cache(maxsize=4096)
def stem_word(word: str) -> str:
    """Return the stem of the lowercase `word`. Anything other than ASCII letters is returned unchanged."""
    if not (word.isascii() and word.isalpha()):
        return word
    with _analyzer_lock:
        [stem] = _analyzer.analyze(word)
    # Snowball turns a final "y" into "i". Without it, "delivery" matches "delivered", and "policies" finds "policy".
    if stem.endswith("i") and word.endswith(("y", "ies", "ied", "ying")) and len(stem) > _MIN_STEM_LETTERS:
        return stem_word(stem[:-1])
    return stem
