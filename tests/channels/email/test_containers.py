"""Bodies and files inside winmail.dat, S/MIME, attached emails and calendar parts."""

import base64
import struct

import compressed_rtf
import pytest
from asn1crypto import cms

from bot.conversations.attachment_text import parse_attachments
from channels.email import limits
from tests.channels.email.builders import build_calendar_part, build_email, build_multipart_email, parse_raw_email

QUESTION = "Gdzie jest przesyłka?"
SIGNED_ENTITY = f"Content-Type: text/plain; charset=utf-8\r\n\r\n{QUESTION}".encode()
PDF_PART = "Content-Type: application/pdf; name=bill.pdf\n\n%PDF"
MESSAGE_INTERFACE_ID = bytes.fromhex("0703020000000000c000000000000046")


def build_file_part(content_type, content):
    return f"Content-Type: {content_type}\nContent-Transfer-Encoding: base64\n\n{base64.encodebytes(content).decode()}"


def build_attribute(name, data, level=1):
    return struct.pack("<BHHI", level, name, 6, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)


def build_properties(*values):
    """Encode MAPI properties, each given as (type, name, bytes)."""
    return struct.pack("<I", len(values)) + b"".join(
        struct.pack("<HHII", type_code, name, 1, len(data)) + data + bytes(-len(data) % 4)
        for type_code, name, data in values
    )


def build_tnef(*attributes):
    return b"\x78\x9f\x3e\x22\0\0" + build_attribute(0x9007, struct.pack("<II", 1250, 0)) + b"".join(attributes)


def build_tnef_file(*values):
    return build_attribute(0x9002, bytes(14), 2) + build_attribute(0x9005, build_properties(*values), 2)


def parse_tnef_email(*attributes, text="", **headers):
    tnef_part = build_file_part("application/ms-tnef; name=winmail.dat", build_tnef(*attributes))
    return parse_raw_email(
        build_multipart_email(f"Content-Type: text/plain; charset=utf-8\n\n{text}", tnef_part, **headers)
    )


def build_rtf_body(rtf):
    return build_attribute(0x9003, build_properties((0x102, 0x1009, compressed_rtf.compress(rtf))))


PLAIN_BODY = build_attribute(0x800C, QUESTION.encode("cp1250") + b"\0")


@pytest.mark.parametrize(
    "attribute",
    [
        PLAIN_BODY,
        build_attribute(0x9003, build_properties((0x1F, 0x1000, f"{QUESTION}\0".encode("utf-16-le")))),
        build_attribute(0x9003, build_properties((0x102, 0x1013, f"<p>{QUESTION}</p>".encode("cp1250")))),
        build_rtf_body(rb"{\rtf1\ansi\ansicpg1250 Gdzie jest przesy\'b3ka?\par}"),
        build_rtf_body(rb"{\rtf1\ansi\fromhtml1{\*\htmltag64 <p>}Gdzie jest przesy\u322?ka?{\*\htmltag72 </p>}}"),
    ],
    ids=["legacy", "unicode", "html", "rtf", "html in rtf"],
)
@pytest.mark.parametrize("outer_text", ["", QUESTION])
def test_tnef_body_is_read_once(attribute, outer_text):
    message = parse_tnef_email(attribute, text=outer_text)
    assert (message.text, message.attachments, message.error) == (QUESTION, (), "")


def test_tnef_files_and_attached_message_are_unpacked():
    message = parse_tnef_email(
        build_tnef_file((0x1E, 0x3707, "..\\zwrót.pdf\0".encode("cp1250"))),
        build_attribute(0x800F, b"%PDF\0\0", 2),
        build_tnef_file((0x0D, 0x3701, MESSAGE_INTERFACE_ID + build_tnef(PLAIN_BODY))),
        text="See both.",
    )
    assert [(file.name, file.media_type, file.content) for file in message.attachments] == [
        ("zwrót.pdf", "application/pdf", b"%PDF\0\0")
    ]
    assert message.text == f"See both.\n\n---------- Forwarded message ----------\n\n{QUESTION}"


@pytest.mark.parametrize("attribute", [PLAIN_BODY[:-9], build_attribute(0x9003, b"\xff" * 12)])
def test_malformed_tnef_stays_an_attachment(attribute):
    message = parse_tnef_email(attribute, text="Hello")
    assert (message.text, [file.name for file in message.attachments]) == ("Hello", ["winmail.dat"])


def test_tnef_value_count_is_limited(monkeypatch):
    monkeypatch.setattr("channels.email.parsing.tnef._MAX_READS", 1000)
    endless_list = struct.pack("<IHHI", 1, 0x1003, 1, 0xFFFFFFFF)
    assert "1,000 values" in parse_tnef_email(build_attribute(0x9003, endless_list)).error


@pytest.mark.parametrize("message_class", [b"IPM.Schedule.Meeting.Resp.Pos", b"IPM.Note.Rules.OofTemplate.Microsoft"])
def test_tnef_message_class_marks_automatic_reply(message_class):
    assert parse_tnef_email(build_attribute(0x8008, message_class + b"\0")).kind == "auto_reply"


def sign_content(content):
    signed_data = {
        "version": "v1",
        "digest_algorithms": [],
        "encap_content_info": {"content_type": "data", "content": content},
        "signer_infos": [],
    }
    return cms.ContentInfo({"content_type": "signed_data", "content": signed_data}).dump()


def sign_in_chunks(content):
    """Encode signed data with indefinite lengths, as Thunderbird does."""
    prefix = bytes.fromhex("3080 06092a864886f70d010702 a080 3080 020101 3100 3080 06092a864886f70d010701 a080 2480")
    chunks = b"".join(b"\x04\x01" + bytes([byte]) for byte in content)
    return prefix + chunks + bytes(6) + b"\x31\x00" + bytes(6)


def build_smime_email(content):
    return build_email(
        base64.encodebytes(content), Content_Type="application/pkcs7-mime", Content_Transfer_Encoding="base64"
    )


@pytest.mark.parametrize(
    "raw",
    [
        build_smime_email(sign_content(SIGNED_ENTITY)),
        build_smime_email(sign_in_chunks(SIGNED_ENTITY)),
        build_smime_email(sign_content(build_smime_email(sign_content(SIGNED_ENTITY)))),
        build_multipart_email(build_file_part("application/octet-stream; name=smime.p7m", sign_content(SIGNED_ENTITY))),
        build_multipart_email(SIGNED_ENTITY.decode().replace("\r", ""), "Content-Type: application/pkcs7-signature\n"),
        build_multipart_email(f"\n{QUESTION}", "Content-Type: application/octet-stream; name=smime.p7s\n"),
    ],
    ids=["opaque", "chunked", "signed twice", "relabelled", "detached", "detached and relabelled"],
)
def test_signed_email_is_read_but_not_verified(raw):
    message = parse_raw_email(raw)
    assert (message.text, message.attachments, message.error, message.sender.verified) == (QUESTION, (), "", False)


def test_signed_content_cannot_replace_sender():
    inner_email = build_multipart_email("\nSee", PDF_PART, From="boss@example.com")
    message = parse_raw_email(build_smime_email(sign_content(inner_email)))
    assert (message.sender.id, [file.name for file in message.attachments]) == ("kim@example.org", ["bill.pdf"])


ENVELOPED_DATA = bytes.fromhex("300b 06092a864886f70d010703")


@pytest.mark.parametrize(
    "raw",
    [
        build_smime_email(ENVELOPED_DATA),
        build_smime_email(sign_content(build_smime_email(ENVELOPED_DATA))),
        build_smime_email(sign_content(SIGNED_ENTITY)[:-20]),
        build_multipart_email("\nList footer", build_file_part("application/x-pkcs7-mime", ENVELOPED_DATA)),
        build_multipart_email("Content-Type: application/pgp-encrypted\n\nVersion: 1", subtype="encrypted"),
    ],
    ids=["enveloped", "signed and enveloped", "truncated", "nested", "pgp"],
)
def test_encrypted_email_is_handed_off_with_its_file(raw):
    message = parse_raw_email(raw)
    assert ("encrypted" in message.error, message.kind, len(message.attachments)) == (True, "human", 1)


def test_signed_document_stays_an_attachment():
    message = parse_raw_email(
        build_multipart_email(
            "\nSee", build_file_part("application/pkcs7-mime; name=bill.pdf.p7m", sign_content(b"%PDF"))
        )
    )
    assert (message.text, message.error, message.attachments[0].name) == ("See", "", "bill.pdf.p7m")


ATTACHED_EMAIL = build_multipart_email(f"\n{QUESTION}", PDF_PART, subtype="related", Message_ID="<0@example.org>")


@pytest.mark.parametrize(
    "part",
    [
        "Content-Type: message/rfc822; name=a.eml\n\n" + ATTACHED_EMAIL.decode().replace("\r", ""),
        build_file_part("message/rfc822; name=a.eml", ATTACHED_EMAIL),
        build_file_part("application/octet-stream; name=a.eml", ATTACHED_EMAIL),
    ],
    ids=["8bit", "base64", "file"],
)
def test_attached_email_is_read_as_forward(part):
    reply_text = "\nSee this.\n\n-----Original Message-----\nHistory"
    message = parse_raw_email(build_multipart_email(reply_text, part, Subject="Re: Help"))
    assert message.text == (
        "See this.\n\n---------- Forwarded message ----------\n"
        f"From: Kim <kim@example.org>\nSubject: Help\nTo: support@example.com\n\n{QUESTION}"
    )
    assert [file.name for file in message.attachments] == ["bill.pdf", "a.eml"]
    assert message.attachments[1].content == ATTACHED_EMAIL


def test_attached_email_and_calendar_are_readable_files():
    parts = (build_file_part('message/rfc822; name="Re: Help"', ATTACHED_EMAIL), build_calendar_part("PUBLISH"))
    _, email_file, calendar_file = parse_attachments(parse_raw_email(build_multipart_email(*parts)).attachments)
    assert (email_file.name, QUESTION in email_file.text) == ("Re: Help.eml", True)
    assert calendar_file.text == "Event: Onboarding call"


def test_attached_parent_email_is_history():
    part = build_file_part("message/rfc822", ATTACHED_EMAIL)
    message = parse_raw_email(build_multipart_email("\nYes.", part, In_Reply_To="<0@example.org>"))
    assert (message.text, QUESTION in message.original_text) == ("Yes.", True)


def test_attached_emails_share_the_limits():
    raw = build_email()
    for _ in range(limits.MAX_MESSAGE_DEPTH + 1):
        raw = build_multipart_email("\nSee", build_file_part("message/rfc822", raw))
    assert "nested more than 5 deep" in parse_raw_email(raw).error
    part = build_file_part("message/rfc822", build_multipart_email(*["\nx"] * 600))
    assert "1,000 parts" in parse_raw_email(build_multipart_email(part, part)).error


INVITATION_LINES = (
    "DTSTART;TZID=Europe/Berlin:20270112T140000",
    "DTEND:20270112T133000Z",
    "LOCATION:Room 4\\, Köln",
    "DESCRIPTION:Can you show us the\n  export?\\n____________________________\\nJoin the meeting",
    "BEGIN:VALARM\nDESCRIPTION:Reminder\nEND:VALARM",
)


@pytest.mark.parametrize("body", ["", "Can you show us the export?"])
def test_invitation_is_read_with_its_details(body):
    part = build_calendar_part("REQUEST", *INVITATION_LINES)
    file_part = part.replace("text/calendar", "application/ics; name=invite.ics")
    message = parse_raw_email(build_multipart_email(f"\n{body}", part, file_part, Auto_Submitted="auto-generated"))
    assert (message.kind, len(message.attachments)) == ("human", 1)
    assert message.text == (
        "Can you show us the export?\n\nInvitation: Onboarding call\n"
        "When: 2027-01-12 14:00 Europe/Berlin to 2027-01-12 13:30 UTC\nWhere: Room 4, Köln"
    )


def test_newsletter_with_invitation_is_notice():
    raw = build_multipart_email("\nJoin us!", build_calendar_part("REQUEST"), List_Unsubscribe="<https://example.org>")
    assert parse_raw_email(raw).kind == "notice"


@pytest.mark.parametrize("part", [build_calendar_part("PUBLISH"), "Content-Type: text/calendar\n\nnot a calendar"])
def test_calendar_file_leaves_question_unchanged(part):
    message = parse_raw_email(build_multipart_email("\nWhy does this not import?", part))
    assert (message.text, message.error, len(message.attachments)) == ("Why does this not import?", "", 1)
