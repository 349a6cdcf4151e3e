"""Recognizes an out-of-office reply by its text, for responders that set no identifying header.

A person may also mention being away. So the text must keep to the small vocabulary of such replies, apart from names,
dates and a signature.
"""

import re
from functools import cache

lazy from babel import dates

from channels.email.parsing.languages.registry import ABSENCE_PHRASES
from channels.email.parsing.languages.vocabulary import AbsencePhrases

_MAX_TEXT_CHARACTERS = 2_000
_MAX_SIGNATURE_LINE_WORDS = 8
_MAX_REFERRAL_WORDS = 3
_ADDRESS_PATTERN = re.compile(r"(?<!\S)\S*(?:@|://|www\.)\S*[^\s.,]")
_SOFT_BREAK_PATTERN = re.compile(r"(?<=[^\n]{55}[^\n.!:])\n(?=\S)|(?<=[^\W\d])\n(?=[a-zà-ÿа-я])")
_SENTENCE_END_PATTERN = re.compile(r"[!。！]|(?<!\d)(?<!\b[DM]r)(?<!\bMs)(?<!\bMrs)\.(?:\s|$)|(?<=\d{4})\.\s")
_QUESTION_OR_ANSWER_PATTERN = re.compile(r"[?？؟]|\b(?:yes|ok|okay|oui|sí|sì|да|p\.?s)\b|\b(?:ja|no)[.,!]", re.I)
# One ideograph or Hangul word, or three letters. Hiragana is grammar, and shorter words are function words.
_WORD_PATTERN = re.compile(r"[\u4e00-\u9fff]|[\u30a1-\u30ff]+|[\uac00-\ud7af]+|[^\W\d_\u3040-\ud7af]{3,}")


def is_absence_reply(subject: str, text: str, *, is_reply: bool) -> bool:
    """Return whether `text` only announces an absence. A new subject must announce it too."""
    if len(text) > _MAX_TEXT_CHARACTERS:
        return False
    text = _SOFT_BREAK_PATTERN.sub(" ", _ADDRESS_PATTERN.sub("@", text)).replace("’", "'")
    if _QUESTION_OR_ANSWER_PATTERN.search(text):
        return False
    languages = [code for code, phrases in ABSENCE_PHRASES.items() if _has_match(phrases.announcement, text)]
    if not languages:
        return False
    # Many replies repeat themselves in English.
    phrases = _merge_phrases(frozenset((*languages, "en")))
    has_absence_subject = not is_reply and _has_match(phrases.announcement, subject)
    if has_absence_subject and not _is_formulaic_sentence(phrases, subject):
        return False
    # "I am on holiday until Monday" alone may be a person's answer to an agent.
    has_second_signal = _has_match(f"{phrases.out_of_office}|{phrases.automatic}|{phrases.formula}", text)
    if not (has_absence_subject or (has_second_signal and (is_reply or not subject))):
        return False
    return not _has_match(phrases.request, text) and all(
        _is_formulaic_sentence(phrases, sentence)
        for line in _remove_signature(phrases, [line.strip() for line in text.split("\n") if line.strip()])
        for sentence in _SENTENCE_END_PATTERN.split(line)
    )


def _remove_signature(phrases: AbsencePhrases, lines: list[str]) -> list[str]:
    """Remove a name on its own line, and the short lines below it that are not sentences."""
    start_index = len(lines)
    for index in range(len(lines) - 1, 0, -1):
        words = _WORD_PATTERN.findall(lines[index])
        if len(words) > _MAX_SIGNATURE_LINE_WORDS or lines[index].endswith((".", "!", "。", "！")):
            break
        is_name = all(map(str.istitle, words)) or (len(words) <= 3 and words[0] >= "\u4e00")
        if is_name and words and not _has_match(phrases.announcement, lines[index]):
            start_index = index
    return lines[:start_index]


def _is_formulaic_sentence(phrases: AbsencePhrases, sentence: str) -> bool:
    other_words = _WORD_PATTERN.findall(_compile_vocabulary(phrases).sub(" ", sentence))
    is_referral = _has_match(phrases.referral, sentence)
    if is_referral or not phrases.capitalizes_nouns or sentence.endswith(","):
        other_words = [word for word in other_words if not word.istitle() or sentence.lstrip().startswith(word)]
    # A referral names a deputy and their responsibility: "For purchasing, contact jo@example.org".
    names_deputy = is_referral and re.search(r"@|\d{3}|[\u4e00-\ud7af]", sentence)
    return len(other_words) <= (_MAX_REFERRAL_WORDS if names_deputy else 0)


@cache
def _merge_phrases(languages: frozenset[str]) -> AbsencePhrases:
    all_phrases = [ABSENCE_PHRASES[code] for code in sorted(languages)]
    date_words = (
        f"{name.rstrip('.')}{'*' * (len(name) > 5)}"
        for code in languages
        for get_names in (dates.get_month_names, dates.get_day_names)
        for width in ("wide", "abbreviated")
        for name in get_names(width, locale=code).values()
    )
    return AbsencePhrases(
        **{
            name: "|".join(getattr(phrases, name) for phrases in all_phrases)
            for name in ("out_of_office", "away", "automatic", "formula", "referral", "request")
        },
        vocabulary=" ".join((*(phrases.vocabulary for phrases in all_phrases), *date_words)),
        capitalizes_nouns=any(phrases.capitalizes_nouns for phrases in all_phrases),
    )


@cache
def _compile_vocabulary(phrases: AbsencePhrases) -> re.Pattern[str]:
    words = sorted(set(phrases.vocabulary.split()), key=len, reverse=True)
    unspaced_words = [word for word in words if re.search(r"[\u3040-\u9fff]", word)]
    spaced_words = (re.escape(word).replace(r"\*", r"\w*") for word in words if word not in unspaced_words)
    return re.compile("|".join((rf"(?<![^\W\d])(?:{'|'.join(spaced_words)})\b", *unspaced_words)), re.I)


def _has_match(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.I) is not None
