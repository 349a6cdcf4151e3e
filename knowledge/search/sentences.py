"""Language-independent sentence splitting."""

import regex

_SENTENCE_BOUNDARY_PATTERN = regex.compile(
    r"(?<=\p{Sentence_Terminal}[\"')\]»”’]?)(?<!\b\p{L}\.)\s+"  # not after an initial or "e.g."
    r"|(?<=[。！？])(?![。！？])"
    r"|(?<=\p{Ll}{2}[.!?])(?=\p{Lu}\p{Ll}*\s)"  # the space is missing
    r"|\s*\n\s*\n\s*|(?<=[,:])[ \r]*\n\s*"  # a single line break may be hard wrapping
    r"|(?<=\p{Thai}) +(?=\p{Thai})"  # Thai ends a sentence with a space
)
_QUESTION_END_PATTERN = regex.compile(r"[?？؟\u037e][\s\p{P}]*$")


def split_sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_BOUNDARY_PATTERN.split(text) if (sentence := " ".join(part.split()))]


def is_question(sentence: str) -> bool:
    return bool(_QUESTION_END_PATTERN.search(sentence[-16:]))
