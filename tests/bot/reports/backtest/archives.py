"""Builders for test archives in the formats that email clients export."""

import json
import zipfile
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime
from textwrap import indent

SUPPORT_ADDRESS = "Tent Shop <help@shop.example>"
AGENT_ADDRESS = "Sam Reed <sam@shop.example>"
START_TIME = datetime(2026, 3, 2, 9, tzinfo=UTC)


def build_raw_email(
    message_id, sender, text, *, to=SUPPORT_ADDRESS, subject="Question", minute=0, in_reply_to=None, **headers
):
    message = EmailMessage()
    message["Message-ID"], message["Date"] = (
        f"<{message_id}@mail.example>",
        format_datetime(START_TIME + timedelta(minutes=minute)),
    )
    message["From"], message["To"], message["Subject"] = sender, to, subject
    if in_reply_to:
        message["In-Reply-To"] = f"<{in_reply_to}@mail.example>"
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    message.set_content(text, cte="8bit")
    return message.as_bytes()


def build_exchange(name, question, reply=None, minute=0):
    customer = f"{name.title()} <{name}@example.org>"
    emails = [build_raw_email(name, customer, f"Hi,\n\n{question}\n\nThanks,\n{name.title()}", minute=minute)]
    if reply:
        text = f"Hi {name.title()},\n\n{reply}\n\nBest,\nSam\n\nOn Monday, {customer} wrote:\n{indent(question, '> ')}"
        emails.append(
            build_raw_email(
                f"to-{name}",
                AGENT_ADDRESS,
                text,
                to=customer,
                subject="Re: Question",
                minute=minute + 5,
                in_reply_to=name,
            )
        )
    return emails


def build_mbox(emails):
    separator = b"From 1790000000000000001@xxx Mon Mar 02 09:00:00 +0000 2026\n"
    return b"".join(separator + raw.replace(b"\nFrom ", b"\n>From ") + b"\n" for raw in emails)


def write_archive(path, files):
    """Write `files` to `path` as a single file, a zip or a directory. Lists are serialized as JSON."""
    if isinstance(files, bytes):
        path.write_bytes(files)
        return path
    files = {name: json.dumps(data).encode() if isinstance(data, list) else data for name, data in files.items()}
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zip_file:
            for name, content in files.items():
                zip_file.writestr(name, content)
        return path
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path
