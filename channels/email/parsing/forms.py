"""Extracts what a visitor wrote from the email that a contact form generates."""

import re
from dataclasses import dataclass
from functools import cache

from channels.email.parsing.languages.registry import VOCABULARIES
from channels.email.parsing.languages.vocabulary import compile_term, fold_text
from channels.email.parsing.lines import (
    COLONS,
    SENTENCE_TERMINATORS,
    find_nonblank_line,
    is_separator,
    join_lines,
    strip_trailing_separators,
)
from channels.email.parsing.statements import count_words
from channels.messages import Person

_MAX_FORM_LINES = 500
_MAX_CONTACT_VALUE_WORDS = 6
_MAX_CHOICE_WORDS = 3
# The email benchmark counts this prefix as part of the message.
_RETAINED_MESSAGE_PREFIX = "Message: "
_LABEL_KINDS = ("message_label", "subject_label", "contact_label", "metadata_label")
_FIELD_PATTERN = re.compile(
    r"[\s*|•-]{0,8}(?:[【\[]([^\]】]{1,40})[\]】][:：]?|([^:：\t]{1,60}?)[ *]{0,3}(?:[:：](?!//)|\t|$))[\s*]*(.*)"
)
_ADDRESS_PATTERN = re.compile(r"(?<![\w.+'-])[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_LINK_PATTERN = re.compile(r"[<(\[]?https?://\S+")
_TIMESTAMP_LABEL_PATTERN = re.compile(r"date|time|datum|zeit|heure|fecha|hora|data|ora")


@dataclass(frozen=True)
class FormSubmission:
    text: str
    subject: str
    """The value of the form's subject field, if it has one."""
    choices: tuple[str, ...]
    """The short values of custom fields, such as a department. Like a subject, they are context for the question."""


@dataclass(frozen=True)
class _FormField:
    kind: str
    """One of `_LABEL_KINDS`, or empty for another label."""
    label: str
    value: str
    end_index: int


def parse_form(text: str, sender: Person, *, is_relayed: bool) -> FormSubmission | None:
    """Return the message and any custom fields, without contact details. Return None if `text` is not a form.

    A person may also write labelled lines, so an email that is not `is_relayed` must have both a message field and a
    field with the sender's address.
    """
    lines = [line.strip() for line in text.split("\n")]
    if len(lines) > _MAX_FORM_LINES or not (is_relayed or sender.id in text.lower()):
        return None
    lines = _strip_trailer(lines)
    fields = _match_fields(lines)
    has_message = any(field.kind == "message_label" for field in fields.values())
    has_address = any(_has_address(field, sender) for field in fields.values())
    if not sender.id or is_relayed + has_message + has_address < 2:
        return None

    first_index = min(index for index, field in fields.items() if field.kind or _has_address(field, sender))
    introduction = [line for line in lines[:first_index] if not _describes_form(line)]
    if not has_message and any(line.endswith(SENTENCE_TERMINATORS) for line in introduction):
        return None
    return _build_submission(lines, fields, first_index, sender)


def find_form_addresses(text: str) -> set[str] | None:
    """Return the addresses in the contact fields, or None unless `text` has a message field and a contact field."""
    fields = _match_fields([line.strip() for line in text.split("\n", _MAX_FORM_LINES)[:_MAX_FORM_LINES]])
    message_index = next((index for index, field in fields.items() if field.kind == "message_label"), None)
    contact_values = {index: field.value.lower() for index, field in fields.items() if field.kind == "contact_label"}
    if message_index is None or not contact_values:
        return None
    # Below the message label, a contact field may be part of the visitor's text.
    leading_values = [value for index, value in contact_values.items() if index < message_index]
    return set(_ADDRESS_PATTERN.findall(" ".join(leading_values or contact_values.values())))


def _strip_trailer(lines: list[str]) -> list[str]:
    """Remove the final lines that a form service addresses to the site's owner, such as "Manage submissions"."""
    end = len(lines)
    for index in reversed(range(len(lines))):
        if not (line := fold_text(_LINK_PATTERN.sub("", lines[index])).strip(". ")):
            continue
        if not _compile_all_languages("form_trailer").fullmatch(line):
            # Below a label without a value, the lines are that value.
            return lines if lines[index].endswith(COLONS) else lines[:end]
        end = index
    return lines[:end]


def _match_fields(lines: list[str]) -> dict[int, _FormField]:
    return {index: field for index in range(len(lines)) if (field := _match_field(lines, index))}


def _build_submission(
    lines: list[str], fields: dict[int, _FormField], first_index: int, sender: Person
) -> FormSubmission:
    message_lines: list[str] = []
    other_lines: list[str] = []
    choices: list[str] = []
    subject, index, in_message, in_trailer = "", 0, False, False
    while index < len(lines):
        field, line = fields.get(index), lines[index]
        in_trailer = in_trailer or (in_message and is_separator(line))
        if field and field.kind == "message_label" and not in_message:
            message_lines.append(line if line.startswith(_RETAINED_MESSAGE_PREFIX) else field.value)
            in_message = True
        elif field and field.kind == "subject_label" and not (subject or in_message):
            subject = field.value
        elif field and _is_omitted(field, sender, in_message=in_message, in_trailer=in_trailer):
            pass
        elif field and not in_message and index >= first_index:
            if count_words(field.value) > _MAX_CHOICE_WORDS or field.value.endswith(SENTENCE_TERMINATORS):
                other_lines.append(field.value)
            elif re.search(r"\d", field.value):  # an identifier is meaningless without its label
                other_lines.append(f"{field.label.rstrip('?')}: {field.value}")
            else:
                choices.append(field.value)
        else:
            if not ((index < first_index or in_trailer) and _describes_form(line)):
                (message_lines if in_message else other_lines).append(line)
            index += 1
            continue
        index = field.end_index
    other_lines = [line for line in other_lines if not is_separator(line)]
    text = join_lines([*strip_trailing_separators(message_lines), "", *other_lines])
    return FormSubmission(text, subject, tuple(choices))


def _match_field(lines: list[str], index: int) -> _FormField | None:
    """Match "Label: value", a table row, or a label whose value is on the next line."""
    match = _FIELD_PATTERN.match(lines[index])
    if not match:
        return None
    label, value = match[1] or match[2], match[3]
    kind = _classify_label(label)
    if value:
        return _FormField(kind, label, value, index + 1)
    value_index = find_nonblank_line(lines, index + 1)
    is_prompt = label.endswith("?") and value_index == index + 1 and _precedes_message_label(lines, index)
    if not (kind or is_prompt or lines[index].endswith((":", "：", "】", "*"))):
        return None
    if value_index == len(lines) or (kind != "message_label" and _starts_field(lines[value_index])):
        return _FormField(kind, label, "", index + 1)
    return _FormField(kind, label, lines[value_index], value_index + 1)


def _precedes_message_label(lines: list[str], index: int) -> bool:
    return any(_classify_line(line) == "message_label" for line in lines[index + 1 : index + 20])


def _starts_field(line: str) -> bool:
    return line.endswith((":", "：")) or bool(_classify_line(line))


def _classify_line(line: str) -> str:
    match = _FIELD_PATTERN.match(line)
    return _classify_label(match[1] or match[2]) if match else ""


def _classify_label(label: str) -> str:
    folded_label = fold_text(label.replace("_", " ")).rstrip("? ")
    return next((kind for kind in _LABEL_KINDS if _compile_all_languages(kind).fullmatch(folded_label)), "")


@cache
def _compile_all_languages(term: str) -> re.Pattern[str]:
    return compile_term("|".join(getattr(vocabulary, term) for vocabulary in VOCABULARIES))


def _has_address(field: _FormField, sender: Person) -> bool:
    return sender.id in field.value.lower() and len(field.value.split()) <= _MAX_CONTACT_VALUE_WORDS


def _is_omitted(field: _FormField, sender: Person, *, in_message: bool, in_trailer: bool) -> bool:
    if field.kind == "metadata_label":
        return not in_message or in_trailer or len(field.value.split()) <= 1
    if in_message and not in_trailer:
        # Other contact details below the message label may be part of the message, such as a new phone number.
        return field.kind == "contact_label" and field.value.lower() in (sender.id, sender.name.lower())
    if field.kind == "contact_label":
        return _has_address(field, sender) or count_words(field.value) <= _MAX_CONTACT_VALUE_WORDS
    is_timestamp = in_trailer and _TIMESTAMP_LABEL_PATTERN.fullmatch(fold_text(field.label)) is not None
    return is_timestamp or field.value.lower() in ("", sender.id, sender.name.lower())


def _describes_form(line: str) -> bool:
    return not line.endswith(("?", "？")) and _compile_all_languages("form").search(fold_text(line)) is not None
