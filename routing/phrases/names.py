"""Decides whether a display name, which is untrusted text, can be used in a salutation."""

from dataclasses import dataclass

import regex

from routing.languages.registry import join_words

MAX_NAME_CHARACTERS = 60
MAX_NAME_WORDS = 5

_UNDOTTED_TITLES = frozenset(join_words(lambda language: language.mail.title_words).split())

# No digit, @, bracket or inner dot matches, so a name can form no link, address, mention or Markdown.
_WORD_PATTERN = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d]*(?:['’·・-]\p{L}[\p{L}\p{M}]*)*\.?")


@dataclass(frozen=True, slots=True)
class PersonName:
    full_name: str
    first_name: str
    """The full name, if the given name cannot be identified."""


def parse_person_name(display_name: str) -> PersonName | None:
    """Parse `display_name`, or return None if it is not a personal name."""
    if len(display_name) > MAX_NAME_CHARACTERS:
        return None
    before_comma, _, after_comma = display_name.partition(",")
    words, given_words = before_comma.split(), after_comma.split()
    if len(words) == 1:  # "Lovelace, Ada"; after a full name, a comma introduces a degree or a company
        words = given_words + words
    if not 1 <= len(words) <= MAX_NAME_WORDS or not all(map(_WORD_PATTERN.fullmatch, words)):
        return None
    full_name, first_word = " ".join(words), words[0]
    # A title ("Dr."), an initial, or a surname in capitals ("DUPONT Marie").
    is_title = first_word.endswith(".") or first_word.lower() in _UNDOTTED_TITLES
    is_given_name = len(first_word) > 1 and not is_title and not first_word.isupper()
    return PersonName(full_name, first_word if is_given_name else full_name)
