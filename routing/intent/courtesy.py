"""Detects greetings, thanks and confirmations with the language modules' patterns. It loads no encoder."""

import re
from collections.abc import Sequence

import regex

from routing.intent.tokenization import UNSPACED_LETTER_PATTERN, normalize_text
from routing.languages.registry import compile_patterns, join_patterns

CONTENT_WORD_PATTERN = compile_patterns(lambda language: language.courtesy.content_word)

_MAX_CLAUSE_CHARACTERS = 120
_MAX_AFFIRMATION_CHARACTERS = 400
_PUNCTUATION = ",;:!.~，；：！。～、،؛।—–"
_CLAUSE_PATTERN = re.compile(rf"(?:[^{_PUNCTUATION}-]|(?<=\w)[-.:](?=\w)){{1,121}}[{_PUNCTUATION}\s-]*")
_WORD_PATTERN = regex.compile(r"[\w']+")
_NAME_CONNECTOR_PATTERN = join_patterns(lambda language: language.mail.name_connector)
_NAME_PATTERN = regex.compile(
    rf"(?:[\p{{Lu}}@][\w.'’-]*|{_NAME_CONNECTOR_PATTERN})(?: (?:[\p{{Lu}}&][\w.'’-]*|{_NAME_CONNECTOR_PATTERN})){{0,3}}"
)
_POSITIVE_EMOJI_PATTERN = re.compile(r"[👍🙏👌😊🙂😀😃😄😁🥰🤗❤🎉✅👋🙌👏💯]")
_POSITIVE_SHORTCODE_PATTERN = re.compile(
    r":(?:\+1|thumbs_?up|pray|tada|ok_hand|wave|smiley?|grin(?:ning)?|blush|heart|slightly_smiling_face|raised_hands|"
    r"clap|100|white_check_mark|heavy_check_mark|hugging_face|bow|thank_?you|thanks|ty):(?::skin-tone-\d:)?|^\+1$"
)

_GREETING_PATTERN = compile_patterns(lambda language: language.courtesy.greeting)
_PLEASANTRY_PATTERN = compile_patterns(lambda language: language.courtesy.pleasantry)
_CLOSING_PATTERN = compile_patterns(lambda language: language.courtesy.closing)
_OPEN_THANKS_PATTERN = compile_patterns(lambda language: language.courtesy.open_thanks)
_THANKS_BEFORE_NAME_PATTERN = compile_patterns(lambda language: language.courtesy.thanks_before_name, re.IGNORECASE)
_UNPUNCTUATED_OPENING_PATTERN = compile_patterns(lambda language: language.courtesy.unpunctuated_opening, re.IGNORECASE)
_DELEGATION_PATTERN = compile_patterns(lambda language: language.courtesy.delegation)
_DELEGATION_PHRASE_PATTERN = re.compile(
    f"{_DELEGATION_PATTERN.pattern}|{_GREETING_PATTERN.pattern}|{_THANKS_BEFORE_NAME_PATTERN.pattern}"
)
_PLAN_PATTERN = compile_patterns(lambda language: language.courtesy.plan)
_AFFIRMATION_PATTERN = compile_patterns(lambda language: language.courtesy.affirmation)
_AFFIRMATION_PHRASE_PATTERN = re.compile(
    f"{_AFFIRMATION_PATTERN.pattern}|{join_patterns(lambda language: language.courtesy.affirmation_filler)}"
)
_LIST_INTRODUCTION_PATTERN = compile_patterns(lambda language: language.questions.list_introduction)
_SALUTATION_PATTERN = re.compile(
    rf"(?:{_GREETING_PATTERN.pattern}|{_THANKS_BEFORE_NAME_PATTERN.pattern}) (.+)", re.IGNORECASE
)


def replace_shortcodes(line: str) -> str:
    """Replace each positive emoji shortcode in `line`, such as Slack's ":+1:", with a thumbs-up."""
    return _POSITIVE_SHORTCODE_PATTERN.sub("👍", line)


def is_affirmation(text: str) -> bool:
    """Return whether `text` consists only of confirming phrases."""
    if len(text) > _MAX_AFFIRMATION_CHARACTERS or "?" in normalize_text(text):
        return False
    phrases, remainder = _match_phrases(_AFFIRMATION_PHRASE_PATTERN, _strip_punctuation(text))
    return not remainder and any(map(_AFFIRMATION_PATTERN.fullmatch, phrases))


def is_thanks_with_plan(sentences: Sequence[str], *, has_thanks: bool) -> bool:
    """Return whether `sentences` contain only thanks and what the requester will do next."""
    for clause in (match[0] for sentence in sentences for match in _CLAUSE_PATTERN.finditer(sentence)):
        if _is_closing(clause):
            has_thanks = True
        elif "?" in normalize_text(clause) or not _PLAN_PATTERN.fullmatch(_strip_punctuation(clause)):
            return False
    return has_thanks


def is_delegation_or_courtesy(sentences: Sequence[str]) -> bool:
    """Return whether each clause of `sentences` passes on an email ("can you take this?") or is a courtesy."""
    has_delegation = has_other_closing = False
    for clause in (match[0] for sentence in sentences for match in _CLAUSE_PATTERN.finditer(sentence)):
        phrases, remainder = _match_phrases(_DELEGATION_PHRASE_PATTERN, _strip_punctuation(clause))
        if phrases and not remainder:
            has_delegation = has_delegation or any(map(_DELEGATION_PATTERN.fullmatch, phrases))
        elif _is_closing(clause):
            has_other_closing = True
        elif not _is_opening(clause):
            return False
    return has_delegation or not has_other_closing  # on its own, "All sorted" can mean that no reply is needed


def is_name(text: str) -> bool:
    text = text.strip(" ,;:!.~—–-")
    return bool(_NAME_PATTERN.fullmatch(text)) and not CONTENT_WORD_PATTERN.search(normalize_text(text))


def strip_courtesies(sentence: str) -> tuple[bool, str]:
    """Return whether `sentence` starts with thanks or a goodbye, and its text after all leading courtesies."""
    has_closing, position = False, 0
    while clause := _CLAUSE_PATTERN.match(sentence, position):
        if _is_closing(clause[0]):
            has_closing = True
        elif not (
            _is_opening(clause[0]) or (position and clause.end() == len(sentence) and _is_addressee_name(clause[0]))
        ):
            break
        position = clause.end()
    if opening := _UNPUNCTUATED_OPENING_PATTERN.match(sentence, position):
        position = opening.end()
    return has_closing, sentence[position:]


def _is_closing(clause: str) -> bool:
    if len(clause) > _MAX_CLAUSE_CHARACTERS or "?" in normalize_text(clause):
        return False
    words = _strip_punctuation(clause)
    if not words:
        return bool(_POSITIVE_EMOJI_PATTERN.search(clause))
    phrases, remainder = _match_phrases(_CLOSING_PATTERN, words)
    for index in range(len(phrases) + 1):
        tail = " ".join([*phrases[index:], remainder]).strip()
        if _OPEN_THANKS_PATTERN.fullmatch(tail):
            return not CONTENT_WORD_PATTERN.search(tail)
    return not remainder or (_is_salutation(clause) and not _GREETING_PATTERN.match(words))


def _is_opening(clause: str) -> bool:
    if len(clause) > _MAX_CLAUSE_CHARACTERS:
        return False
    words = _strip_punctuation(clause)
    if clause.endswith(":") and _LIST_INTRODUCTION_PATTERN.search(words):  # Question splitting needs "Two questions:".
        return False
    return bool(_GREETING_PATTERN.fullmatch(words) or _PLEASANTRY_PATTERN.fullmatch(words)) or _is_salutation(clause)


def _is_addressee_name(clause: str) -> bool:
    """Return whether `clause` is a name, as in "Thanks, Ann" or "Hi, Ann!"."""
    return is_name(clause) and len(clause.split()) <= 2 and not any(map(str.isdigit, clause))


def _is_salutation(clause: str) -> bool:
    if not (salutation := _SALUTATION_PATTERN.fullmatch(clause.strip())):
        return False
    # "hi shipping" is a query, but "hi ann," and "thanks ann" are not.
    name = salutation[1]
    ignores_case = " " not in name and (name.endswith(",") or bool(_THANKS_BEFORE_NAME_PATTERN.match(clause)))
    return is_name(name.capitalize() if ignores_case else name)


def _strip_punctuation(clause: str) -> str:
    return " ".join(_WORD_PATTERN.findall(normalize_text(clause).replace("\ufe0f", "")))


def _match_phrases(pattern: re.Pattern[str], words: str) -> tuple[list[str], str]:
    """Consume the longest match of `pattern` from `words` repeatedly. Return the matches and the remainder."""
    phrases = []
    while pattern.match(words):
        ends = (
            end
            for end in range(len(words), 0, -1)
            if end == len(words) or words[end] == " " or UNSPACED_LETTER_PATTERN.search(words, end - 1, end + 1)
        )
        if not (end := next((end for end in ends if pattern.fullmatch(words, 0, end)), 0)):
            break
        phrases.append(words[:end])
        words = words[end:].lstrip()
    return phrases, words
