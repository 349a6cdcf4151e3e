"""Strips the external-sender warnings that email gateways insert."""

import re
from typing import Literal

from channels.email.parsing.lines import COLONS, is_separator
from channels.email.parsing.statements import (
    TermRules,
    TextBlock,
    count_scanned_lines,
    count_words,
    find_terms,
    find_vocabularies,
    match_rules,
    split_blocks,
    split_sentences,
)

type _SentenceKind = Literal["heading", "label", "declaration", "origin", "advice", "supplement", "warning"]
"""A heading is "Caution!", a label "External email", and a declaration "This email came from outside the company".
An origin is any other mention of external email. A warning has both an origin and advice.
"""

_MAX_BANNER_BLOCKS = 12
_MAX_DECLARATION_WORDS = 11
_ORIGIN_RULES: TermRules = {("message", "external"): 1, ("link", "external"): 1, ("caution", "external"): 1}
_ADVICE_RULES: TermRules = {("advice", "link"): 1, ("advice", "credentials"): 1}
_SUPPLEMENT_RULES: TermRules = {
    ("advice",): 1,
    ("conditional", "fraud"): 1,
    ("caution", "link"): 1,
    ("caution", "fraud"): 1,
}
_TAG_PATTERN = re.compile(r"\s*(?:\[[^\[\]\n]{3,30}\]|\*{1,3}[^*\n]{3,30}\*{1,3})(?::| - )? *")
_PROOFPOINT_PATTERN = re.compile(r"\A(.{0,500}?)ZjQcmQRYFpfptBannerStart.{0,3000}?ZjQcmQRYFpfptBannerEnd", re.S)
# Microsoft 365's first-contact and impersonation tips have this link in every language.
_MICROSOFT_TIP_PATTERN = re.compile(
    r"^[^>\n@]{0,120}@(?:[^\n]{1,200}\n)??[^\n]{0,200}https://aka\.ms/LearnAboutSenderIdentification[ >\]]{0,4}", re.M
)


def strip_external_tag(text: str) -> str:
    """Remove a leading tag such as "[EXTERNAL]" from a subject or body."""
    tag = _TAG_PATTERN.match(text)
    return text[tag.end() :] if tag and _classify_sentence(tag[0]) == "label" else text


def strip_banners(text: str) -> str:
    text = _strip_vendor_banners(text)
    untagged_text = strip_external_tag(text)
    # On a line of its own, a tag is the label of any banner that follows.
    tag_lines = [text.removesuffix(untagged_text).strip()] if untagged_text != text else []
    lines = tag_lines + untagged_text.split("\n")
    blocks = list(split_blocks(lines, 0, count_scanned_lines(lines)))
    index, is_first = 0, True
    while index < len(blocks):
        if is_separator(blocks[index].text):
            index += 1
            continue
        # After "Your emails show this:", the sender is quoting a banner.
        is_introduced = not is_first and blocks[index - 1].text.rstrip().endswith(COLONS)
        block_count, remainder = (
            (0, "") if is_introduced else _match_banner(blocks[index : index + _MAX_BANNER_BLOCKS], is_first=is_first)
        )
        if not block_count:
            index, is_first = index + 1, False
            continue
        start, end = 0 if is_first else blocks[index].start_index, blocks[index + block_count - 1].end_index
        lines[start:end] = [""] * (end - start - 1) + [remainder]
        index, is_first = index + block_count, is_first and not remainder
    return "\n".join(lines)


def _strip_vendor_banners(text: str) -> str:
    if match := _PROOFPOINT_PATTERN.match(text):
        # Proofpoint repeats the start of the body above its banner, for message previews.
        preview, body = match[1], text[match.end() :]
        is_repeated = "".join(re.findall(r"\w", body[:2000])).startswith("".join(re.findall(r"\w", preview)))
        text = body if is_repeated else preview + body
    return _MICROSOFT_TIP_PATTERN.sub("", text[:3000], count=1) + text[3000:]


def _match_banner(blocks: list[TextBlock], *, is_first: bool) -> tuple[int, str]:
    """Return the number of leading `blocks` that contain a banner, and the sender's text in the last of them."""
    kinds: set[_SentenceKind] = set()
    block_count, remainder = 0, ""
    for block in blocks:
        if is_separator(block.text):
            block_count += 1
            continue
        sentences, matched_count = split_sentences(block.text), 0
        for sentence in sentences:
            kind = _classify_sentence(sentence)
            # A new paragraph may be the sender's, so weak evidence does not extend the banner to it.
            is_new_paragraph = block.starts_paragraph and not matched_count
            if not kind or (is_new_paragraph and (kind == "supplement" or (kind == "heading" and kinds))):
                break
            kinds.add(kind)
            matched_count += 1
        if not matched_count:
            break
        block_count, remainder = block_count + 1, " ".join(sentences[matched_count:])
        if remainder:
            break
    has_origin = bool(kinds & {"label", "declaration", "origin"})
    is_complete = "warning" in kinds or (has_origin and "advice" in kinds)
    is_partial = "declaration" in kinds or kinds >= {"heading", "advice"}
    is_standalone = "label" in kinds and (len(kinds) > 1 or not remainder)
    return (block_count, remainder) if is_complete or (is_first and (is_partial or is_standalone)) else (0, "")


def _classify_sentence(sentence: str) -> _SentenceKind | None:
    """Return the role that `sentence` could have in a banner, if any."""
    term_sets = [find_terms(sentence, vocabulary) for vocabulary in find_vocabularies(sentence)]
    term_sets = [terms for terms in term_sets if "personal" not in terms]
    word_count = count_words(sentence)
    for terms in term_sets:
        if "external" in terms and (match_rules(terms, _ADVICE_RULES) or terms >= {"caution", "advice"}):
            return "warning"
        # A label has no word other than its terms, as in "Caution: external email".
        if "external" in terms and word_count <= min(len(terms), 3):
            return "label"
        if terms >= {"self_reference", "external"} and ("caution" in terms or word_count <= _MAX_DECLARATION_WORDS):
            return "declaration"
    if any(match_rules(terms, _ORIGIN_RULES) for terms in term_sets):
        return "origin"
    if any(match_rules(terms, _ADVICE_RULES) for terms in term_sets):
        return "advice"
    if any(match_rules(terms, _SUPPLEMENT_RULES) for terms in term_sets):
        return "supplement"
    return "heading" if word_count <= 2 and {"caution"} in term_sets else None
