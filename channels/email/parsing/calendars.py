"""Reads the event in an iCalendar part (RFC 5545): an invitation, a cancellation or an attendee's response."""

import html
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

lazy from icalendar import vDDDTypes
lazy from icalendar.parser import Contentlines

_LABELS_BY_METHOD = {
    "REQUEST": "Invitation",
    "CANCEL": "Cancelled event",
    "COUNTER": "Proposed new time",
    "REPLY": "Response to invitation",
}
# Google Calendar and Teams append joining instructions below a rule.
_BOILERPLATE_RULE_PATTERN = re.compile(r"^(?:-::~:~|_{20})", re.M)


@dataclass(frozen=True)
class CalendarEvent:
    method: str = ""
    producer: str = ""
    summary: str = ""
    time_range: str = ""
    location: str = ""
    description: str = ""
    comment: str = ""
    attendee_name: str = ""

    @property
    def is_scheduling_message(self) -> bool:
        """Whether the email exists to carry the event, as opposed to having a calendar file attached."""
        return self.method in _LABELS_BY_METHOD

    def format_text(self, body_text: str = "") -> str:
        """Return `body_text` with the event's details, and with the sender's words that `body_text` lacks."""
        normalized_body = "".join(body_text.split())
        notes = [note for note in (self.comment, self.description) if "".join(note.split()) not in normalized_body]
        fields = {
            _LABELS_BY_METHOD.get(self.method, "Event"): self.summary,
            "When": self.time_range,
            "Where": self.location,
        }
        details = "\n".join(f"{label}: {value}" for label, value in fields.items() if value)
        return "\n\n".join(filter(None, (body_text, *dict.fromkeys(notes), details)))


def parse_calendar_event(text: str) -> CalendarEvent | None:
    """Return the first event in `text`, or None if it has none.

    Only content lines are parsed: `icalendar.Calendar` would also evaluate the sender's time zone rules.
    """
    values: dict[str, str] = {}
    components: list[str] = []
    for line in filter(None, Contentlines.from_ical(text)):  # type: ignore[no-untyped-call]
        try:
            name, parameters, value = line.parts()
        except ValueError:
            continue
        name = name.upper()
        if name == "BEGIN":
            components.append(value.upper())
        elif name == "END" and components:
            if components.pop() == "VEVENT":
                return _build_event(values)
        elif components and components[-1] in ("VCALENDAR", "VEVENT"):
            if name in ("DTSTART", "DTEND"):
                value = _format_time(value, str(parameters.get("TZID", "")))
            elif name == "ATTENDEE":
                values.setdefault("CN", str(parameters.get("CN", "")))
                values.setdefault("X-RESPONSE-COMMENT", html.unescape(str(parameters.get("X-RESPONSE-COMMENT", ""))))
            values.setdefault(name, value.strip())
    return None


def _build_event(values: dict[str, str]) -> CalendarEvent:
    method = values.get("METHOD", "").upper()
    is_response = method in ("REPLY", "COUNTER")
    return CalendarEvent(
        method=method,
        producer=values.get("PRODID", ""),
        summary=values.get("SUMMARY", ""),
        time_range=" to ".join(filter(None, (values.get("DTSTART"), values.get("DTEND")))),
        location=values.get("LOCATION", ""),
        # A response repeats the organizer's description.
        description="" if is_response else _BOILERPLATE_RULE_PATTERN.split(values.get("DESCRIPTION", ""))[0].strip(),
        comment=values.get("COMMENT") or (values.get("X-RESPONSE-COMMENT", "") if is_response else ""),
        attendee_name=values.get("CN", ""),
    )


def _format_time(value: str, time_zone: str) -> str:
    with suppress(ValueError):
        time = vDDDTypes.from_ical(value)
        value = f"{time:%Y-%m-%d %H:%M %Z}" if isinstance(time, datetime) else str(time)
    return f"{value.strip()} {time_zone}".strip()
