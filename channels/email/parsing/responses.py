"""Recognizes reactions and meeting responses, and separates the sender's own words from the generated text."""

import re
from itertools import pairwise, takewhile

from channels.email.parsing.body import EmailBody, join_texts
from channels.email.parsing.calendars import CalendarEvent
from channels.email.parsing.footers import strip_footers, strip_signature
from channels.messages import Person

_MAX_GENERATED_LINE_CHARACTERS = 400
_MAX_STATEMENT_WORDS = 9
_MAX_BANNER_WORDS = 12
_LINK_PATTERN = re.compile(r"<?https?://\S+")
_WORD_PATTERN = re.compile(r"[^\W\d_]+")
_QUESTION_MARK_PATTERN = re.compile(r"[?？؟]")
# Outlook marks a reaction only by its picture, whose name is not translated. "0" withdraws a reaction.
_OUTLOOK_PICTURE_PATTERN = re.compile(
    r"\[(?:like|heart|celebrate|laugh|surprised|sad|0)\]|[\[<]https://\S{1,80}/assets/reaction/\w+\.png[\]>]"
)
_OUTLOOK_BANNER_PATTERN = re.compile(
    r"(?:reacted to your message|hat auf ihre nachricht reagiert|a réagi à votre message|reaccion\w+ a [st]u mensaje"
    r"|ha reagito al tuo messaggio|reagiu à sua mensagem|heeft gereageerd op (?:uw|je) bericht"
    r"|reagerade på ditt meddelande) ?:$",
    re.I,
)
_REACTION_VERB_PATTERN = re.compile(
    r"reacted (?:via|to|with)|^(?=.*gmail).*(?:r[eé]a[cgk]|gereageerd|реаг|tepki|リアクション|回应|回應|반응)", re.I
)
_RESPONSE_VERB_PATTERN = re.compile(
    r"accept|declin|tentativ|maybe|\battend\b|angenommen|zugesagt|abgelehnt|abgesagt|vorbehalt|refus|provisoi"
    r"|acepta|aceptó|rechaz|accett|rifiut|aceit|recus|geweigerd|afgewezen|voorlopig|godta|godkän|avböj|avslå|afvis"
    r"|akcept|odrzu|hyväksy|hylä|přij|odmít|приня|отклон|接受|拒[绝絕]|暂定|承諾|辞退|수락|거절",
    re.I,
)
_EVENT_WORD_PATTERN = re.compile(
    r"\b(?:yes|no|i|will|not|might|this|your|the|event|invitation|meeting|has|been|was|tentatively)\b", re.I
)
_EVENT_FIELD_PATTERN = re.compile(r"(?:when|where|wann|wo|quand|où|cuándo|dónde) ?:", re.I)


def extract_added_text(body: EmailBody, new_text: str, sender: Person) -> str | None:
    """Return what `sender` wrote in a reaction or a meeting response: "" for nothing, None for any other email."""
    if body.calendar_event and body.calendar_event.method == "REPLY":
        return _strip_boilerplate(_extract_response_note(body.calendar_event, new_text, sender))
    if re.search(r"\.meeting\.resp\.|\.mtgresp", body.outlook_message_class):
        return _strip_boilerplate(new_text)
    lines = [line.strip() for line in new_text.split("\n")]
    if body.has_reaction:
        # In every language, Gmail's sentence is followed by a link to its help page.
        return _join_lines(
            [
                line
                for line, next_line in pairwise([*lines, ""])
                if not (_is_reaction_fallback(line) or ("Gmail" in line and "<http" in line + next_line))
            ]
        )
    return "" if _is_outlook_reaction(lines) else None


def _is_outlook_reaction(lines: list[str]) -> bool:
    """Match a banner that is followed by nothing, or by the rule above the quoted email."""
    banner = " ".join(takewhile(lambda line: not line.startswith("_" * 10), lines)).strip()
    if len(banner) > _MAX_GENERATED_LINE_CHARACTERS or _QUESTION_MARK_PATTERN.search(banner):
        return False
    has_picture = _OUTLOOK_PICTURE_PATTERN.match(banner) and banner.endswith((":", "："))
    return bool(has_picture or _OUTLOOK_BANNER_PATTERN.search(banner)) and len(banner.split()) <= _MAX_BANNER_WORDS


def _is_reaction_fallback(line: str) -> bool:
    """Return whether `line` is for clients without reactions: the emoji, a link, a quote or "Kim reacted via Gmail"."""
    text = _LINK_PATTERN.sub("", line)
    if line.startswith(">") or not any(character.isalnum() for character in text):
        return True
    if "@" in text and line.endswith(":"):
        return True  # the attribution of a quote
    is_statement = len(text.split()) <= _MAX_BANNER_WORDS and not _QUESTION_MARK_PATTERN.search(text)
    return is_statement and _REACTION_VERB_PATTERN.search(text) is not None


def _strip_boilerplate(text: str) -> str:
    """Remove footers and device signatures, which quote stripping retains if they are the entire text."""
    lines = strip_signature(strip_footers(["--", "", *text.split("\n")]))
    return _join_lines(lines[2:])


def _extract_response_note(event: CalendarEvent, new_text: str, sender: Person) -> str:
    if "google" in event.producer.lower():
        # The body is a translated template. Only its first paragraph can hold the attendee's note, in quotes.
        first_paragraph = new_text.partition("\n\n")[0]
        note = re.search(r'[:：]\s{0,4}["“„«「](.+)["”“»」]$', first_paragraph[:5000], re.S)
        if event.comment or note or len(first_paragraph.split("\n")) == 1:
            has_question = _QUESTION_MARK_PATTERN.search(first_paragraph.replace(event.summary, ""))
            return event.comment or (note[1] if note else first_paragraph if has_question else "")
        new_text = first_paragraph
    names = tuple(filter(None, (sender.name, event.attendee_name, sender.id)))
    text = _join_lines(
        [line for line in new_text.split("\n") if not _is_response_statement(line.strip(), event, names)]
    )
    return text if "".join(event.comment.split()) in "".join(text.split()) else join_texts(event.comment, text)


def _is_response_statement(line: str, event: CalendarEvent, names: tuple[str, ...]) -> bool:
    """Return whether a calendar client wrote `line`, as in "Kim has accepted your invitation"."""
    if not line or len(line) > _MAX_GENERATED_LINE_CHARACTERS:
        return False
    if line in (event.summary, event.location, *names):
        return True
    title = event.summary if len(event.summary) > 3 else "\0"
    statement, _, suffix = line.partition(title)
    if _QUESTION_MARK_PATTERN.search(statement + suffix) or re.search(r"[.!] \w", suffix):
        return False
    if _EVENT_FIELD_PATTERN.match(line):
        return True
    if not _RESPONSE_VERB_PATTERN.search(line.replace(title, "")):
        return False
    if name := next((name for name in names if statement.startswith(name)), None):
        statement = statement.removeprefix(name)
        is_one_clause = not re.search(r"[,;.!] \w", statement)
        return is_one_clause and len(re.sub(r"<\S+>", "", statement).split()) <= _MAX_STATEMENT_WORDS
    return len(_WORD_PATTERN.findall(_EVENT_WORD_PATTERN.sub("", statement + suffix))) <= 1


def _join_lines(lines: list[str]) -> str:
    return "\n".join(lines).strip()
