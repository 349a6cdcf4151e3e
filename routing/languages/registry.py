"""Discovers the language modules and merges their patterns, since a short message's language is often unknown."""

import importlib
import pkgutil
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from knowledge.languages import detect_language
from routing.languages.patterns import LanguagePatterns

type PatternSelector[T] = Callable[[LanguagePatterns], T]

LANGUAGES: Mapping[str, LanguagePatterns] = {
    module.name: importlib.import_module(f"routing.languages.{module.name}").PATTERNS
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if len(module.name) == 2
}
"""The patterns of each language, by ISO 639-1 code."""


def detect_patterns(text: str) -> LanguagePatterns:
    """Return the patterns of the language of `text`: English if undetected, empty if it has no module."""
    return LANGUAGES.get(detect_language(text) or "en", LanguagePatterns())


def join_patterns(selector: PatternSelector[str]) -> str:
    """Return a non-capturing group that matches the selected field of any language."""
    return f"(?:{'|'.join(filter(None, map(selector, LANGUAGES.values()))) or '(?!)'})"


def compile_patterns(selector: PatternSelector[str], flags: re.RegexFlag = re.NOFLAG) -> re.Pattern[str]:
    return re.compile(join_patterns(selector), flags)


def join_words(selector: PatternSelector[str]) -> str:
    return " ".join(map(selector, LANGUAGES.values()))


def join_pattern_tables(selector: PatternSelector[Mapping[str, str]]) -> dict[str, str]:
    """Join the patterns under each key of the selected mapping, in order of first appearance."""
    tables = [selector(language) for language in LANGUAGES.values()]
    return {
        key: "|".join(other_table[key] for other_table in tables if key in other_table)
        for table in tables
        for key in table
    }


def index_words(selector: PatternSelector[tuple[str, ...]]) -> dict[str, int]:
    """Map each word of the selected tuple to the index of its entry."""
    return {
        word: index
        for language in LANGUAGES.values()
        for index, words in enumerate(selector(language))
        for word in words.split()
    }
