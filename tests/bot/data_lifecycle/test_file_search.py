import io
import json
import zipfile
from contextlib import closing
from email.headerregistry import Address
from email.message import EmailMessage

import docx
import openpyxl
import pytest
from fpdf import FPDF
from PIL import Image
from sqlmodel import select

from bot.config.settings import Settings
from bot.data_lifecycle.erasure import file_search, file_text
from bot.data_lifecycle.erasure.file_text import FileSearchResult, search_content
from bot.data_lifecycle.erasure.redaction import MentionRedactor
from bot.db.database import Database
from bot.db.models.conversations import Conversation
from bot.db.models.inbox import InboundEvent, InboundFile
from channels.messages import Message, Person, UnknownDestination
from tests.bot.data_lifecycle.inspection import run_cli

ADDRESS, NAME = "zoe@example.org", "Zoë Kim"
REDACTOR = MentionRedactor(ADDRESS, [NAME, "Иван Петров", "Łucja Żak", "山田太郎"])


def save_to_bytes(save, **options):
    save(output := io.BytesIO(), **options)
    return output.getvalue()


def build_png():
    return save_to_bytes(Image.new("RGB", (8, 8)).save, format="PNG")


def build_pdf(text="Packing list", customize=lambda pdf: None):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.multi_cell(0, text=text)
    customize(pdf)
    return bytes(pdf.output())


def build_docx(*runs, header=""):
    document = docx.Document()
    document.add_paragraph("Guests")
    paragraph = document.add_paragraph()
    for run in runs:
        paragraph.add_run(run).font.hidden = True
    document.sections[0].header.paragraphs[0].text = header
    return save_to_bytes(document.save)


def build_xlsx(*rows):
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet()
    sheet.sheet_state = "hidden"
    for row in rows:
        sheet.append(row)
    return save_to_bytes(workbook.save)


def build_zip(content, depth=1):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("file", build_zip(content, depth - 1) if depth > 1 else content)
    return output.getvalue()


def build_eml(text="Hello", copied_name="Cy", attachment=None):
    message = EmailMessage()
    message["From"], message["Cc"] = "bo@example.org", Address(copied_name, "cy", "example.org")
    message.set_content(text, charset="iso-8859-2", cte="base64")
    if attachment:
        message.add_attachment(attachment, "application", "octet-stream", filename="file")
    return message.as_bytes()


FILE_BUILDERS = {
    "pdf page": lambda name: build_pdf(f"Ship to {name.replace(' ', '\n')}."),
    "pdf annotation": lambda name: build_pdf(customize=lambda pdf: pdf.text_annotation(9, 9, f"Ask {name}")),
    "pdf author": lambda name: build_pdf(customize=lambda pdf: pdf.set_author(name)),
    "pdf attachment": lambda name: build_pdf(
        customize=lambda pdf: pdf.embed_file(bytes=name.encode(), basename="a.txt", compress=True)
    ),
    "pdf with owner password": lambda name: build_pdf(name, lambda pdf: pdf.set_encryption("secret")),
    "docx split runs": lambda name: build_docx(name[:2], name[2:]),
    "docx header": lambda name: build_docx(header=name),
    "xlsx adjacent cells": lambda name: build_xlsx([name.split()[0], "Lee"], ["Cy", 1], name.split()),
    "zip": lambda name: build_zip(build_pdf(name), depth=2),
    "email header": lambda name: build_eml(copied_name=name),
    "email body": build_eml,
    "email attachment": lambda name: build_eml(attachment=build_eml(attachment=build_pdf(name))),
    "mbox": lambda name: b"".join(b"From bo Mon Jan  4 2027\n" + build_eml(text) + b"\n" for text in ("Hi", name)),
    "html": lambda name: f"<td>To</td><td><b>{name.replace(' ', '</b>&nbsp;')}".encode("ascii", "xmlcharrefreplace"),
    "rtf": lambda name: rb"{\rtf1\ansi " + name.replace("ë", r"\'eb").encode() + b"}",
    "vcard": lambda name: f"BEGIN:VCARD\r\nFN:{name[:2]}\r\n {name[2:]}\r\nEND:VCARD".encode(),
}


@pytest.mark.parametrize("kind", FILE_BUILDERS)
def test_file_matches_only_if_it_contains_the_name(kind):
    assert search_content(FILE_BUILDERS[kind](NAME), REDACTOR) == FileSearchResult(has_mention=True)
    assert search_content(FILE_BUILDERS[kind]("Zoë Kimball"), REDACTOR) == FileSearchResult()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((NAME, encoding) for encoding in ("utf-16", "utf-16-be", "utf-32", "cp1252", "mac-roman", "cp850")),
        *(("Иван Петров", encoding) for encoding in ("cp1251", "koi8-r", "cp866")),
        *(("山田太郎", encoding) for encoding in ("shift_jis", "euc-jp", "iso2022_jp", "gb18030")),
        ("Żak, Łucja", "iso8859-2"),
        (ADDRESS, "utf-16-le"),
    ],
)
def test_text_matches_in_any_encoding(text, encoding):
    assert search_content(f"id;name\n1;{text}\n".encode(encoding), REDACTOR).has_mention


@pytest.mark.parametrize(
    ("build_content", "expected_reason"),
    [
        (build_png, "image"),
        (lambda: build_pdf(customize=lambda pdf: pdf.image(build_png())), "image"),
        (lambda: build_eml(attachment=build_zip(build_png())), "image"),
        (lambda: build_pdf(""), "no readable text"),
        (lambda: build_pdf(NAME, lambda pdf: pdf.set_encryption("secret", "secret")), "encrypted"),
        (lambda: b"-----BEGIN PGP MESSAGE-----\n\nhQEMA", "encrypted"),
        (lambda: bytes(range(256)), "unsupported format"),
        (lambda: build_zip(NAME.encode() * 99)[:-30], "corrupt"),
        (lambda: build_zip(b"text", depth=9), "nested"),
        (lambda: build_zip(b"a" * 20_000), "unpacks"),
    ],
)
def test_unsearchable_file_has_a_reason(build_content, expected_reason, monkeypatch):
    monkeypatch.setattr(file_text, "MAX_UNPACKED_BYTES", 10_000)

    assert expected_reason in search_content(build_content(), REDACTOR).unsearched_reason


def test_search_past_the_timeout_has_a_reason(monkeypatch):
    monkeypatch.setattr(file_search, "SEARCH_TIMEOUT_SECONDS", 0)

    assert "more than 0 s" in file_search.FileSearcher().search_file(b"text", REDACTOR).unsearched_reason


def store_message(session, sender, files):
    destination = UnknownDestination(channel="")
    session.add(conversation := Conversation(requester=sender, destination=destination))
    session.flush()
    message = Message(id=sender.id, sender=sender, sent_at=conversation.updated_at, reply_to=destination, text="Hi")
    event = InboundEvent(
        key=sender.id, external_id="", sender_id=sender.id, event=message, conversation_id=conversation.id, state="done"
    )
    session.add(event)
    session.flush()
    for name, content in files.items():
        media_type = "text/csv" if name.endswith(".csv") else "application/octet-stream"
        is_original = name == "original.eml"
        session.add(
            InboundFile(
                inbound_event_id=event.id, name=name, media_type=media_type, content=content, is_original=is_original
            )
        )


async def test_forget_removes_mentions_from_files_and_lists_unsearched_files():
    retained_files = {"other.pdf": build_pdf(), "scan.png": build_png()}
    files = {"list.pdf": build_pdf(NAME), "list.csv": "Zoë,Kim,1\nRenée,Lee,2".encode("utf-16"), **retained_files}
    with closing(Database(Settings().database_location)) as database:
        with database.open_write_session() as session:
            store_message(session, Person(id=ADDRESS, name=NAME), {"own.png": build_png()})
            store_message(session, Person(id="bo@example.org"), files | {"original.eml": build_eml()})
            store_message(session, Person(id="cy@example.org"), {"original.eml": build_eml(copied_name=NAME)})

        result = await run_cli("forget", ADDRESS, "--yes", "--json")

        with database.open_read_session() as session:
            contents = dict(session.exec(select(InboundFile.name, InboundFile.content)).all())
    expected_csv = "[forgotten],[forgotten],1\nRenée,Lee,2".encode("utf-16")
    assert contents == {"list.pdf": b"", "list.csv": expected_csv, **retained_files}
    assert json.loads(result.stdout)["not_searched"] == [
        {"conversation": 2, "name": "scan.png", "reason": "it is or contains an image"}
    ]
    assert "conversation 2, scan.png: it is or contains an image" in result.stderr
