import base64
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels.email import limits
from tests.channels.email.builders import build_email, build_multipart_email, parse_raw_email

PNG_PART = (
    "Content-Type: image/png\nContent-Disposition: inline; filename=lid.png\nContent-Transfer-Encoding: base64\n\nAAEC"
)


def test_plain_email_fields_are_parsed():
    message = parse_raw_email(
        build_email(References="<a@x>\n <b@x>", In_Reply_To="<c@x>", Date="Mon, 4 May 2020 12:00:00 +0200")
    )
    assert (message.sender.id, message.sender.name, message.kind) == ("kim@example.org", "Kim", "human")
    assert (message.text, message.original_text, message.error) == ("Where is my order?", "", "")
    assert message.sent_at == datetime(2020, 5, 4, 10, tzinfo=UTC)
    assert message.reply_to.references == ("<a@x>", "<b@x>", "<c@x>", "<1@example.org>")


def test_missing_message_id_falls_back_to_hash():
    first_id, repeated_id, other_id = (
        parse_raw_email(build_email(text, Message_ID=None)).id for text in ("One", "One", "Other")
    )
    assert first_id == repeated_id != other_id


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("x-gbk", "gbk", "发票"),
        ("gb2312", "gb18030", "王䶮的发票"),
        ("big5", "big5", "發票"),
        ("windows-31j", "cp932", "請求書①"),
        ("iso-2022-jp", "iso2022_jp", "請求書"),
        ("windows-874", "cp874", "ใบเสร็จ"),
        ("ks_c_5601-1987", "cp949", "영수증"),
        ("iso-8859-1", "cp1252", "“für” 5 €"),
        ("us-ascii", "utf-8", "für"),
        ("no-such", "utf-8", "für"),
    ],
)
def test_charset_is_decoded_in_body_and_subject(charset, codec, text):
    content = text.encode(codec)
    encoded_subject = " ".join(
        f"=?{charset}?B?{base64.b64encode(half).decode()}?=" for half in (content[:1], content[1:])
    )
    message = parse_raw_email(
        build_email(content, Content_Type=f"text/plain; charset={charset}", Subject=encoded_subject)
    )
    assert (message.text, message.subject) == (text, text)


@pytest.mark.parametrize("codec", ["utf-8", "gbk"])
def test_unencoded_subject_is_decoded(codec):
    subject = "发票".encode(codec).decode("ascii", "surrogateescape")
    assert parse_raw_email(build_email(Subject=subject, Content_Type="text/plain; charset=gbk")).subject == "发票"


def test_byte_order_mark_is_ignored():
    assert parse_raw_email(b"\xef\xbb\xbf" + build_email()).sender.id == "kim@example.org"


def test_carriage_returns_and_no_break_spaces_are_normalized():
    message = parse_raw_email(build_email("Where\xa0is\nit?").replace(b"\r\n", b"\r"))
    assert (message.sender.id, message.text) == ("kim@example.org", "Where is\nit?")


def test_empty_email_reports_cause():
    assert parse_raw_email(b"").error == "The email is empty."


def test_text_around_inline_image_is_joined():
    message = parse_raw_email(build_multipart_email("\nLike this:", PNG_PART, "\nA refund please."))
    assert message.text == "Like this:\n\nA refund please."
    assert [(file.name, file.content) for file in message.attachments] == [("lid.png", b"\0\1\2")]


@pytest.mark.parametrize(
    ("plain_text", "text"),
    [("Plain", "Plain"), (" ", "Rich"), ("Use an HTML viewer.", "Rich"), ("My HTML export fails", None)],
)
def test_only_one_alternative_part_is_used(plain_text, text):
    html_text = "Rich" if text else plain_text
    message = parse_raw_email(
        build_multipart_email(
            f"\n{plain_text}", f"Content-Type: text/html\n\n<p>{html_text}</p>", subtype="alternative"
        )
    )
    assert message.text == (text or plain_text)


def test_html_is_converted_to_visible_text():
    html = (
        '<meta charset="gbk"><style>p{}</style><div style="display: none">Hidden</div><p>发票 &amp;\n more</p>'
        '<ul><li>one<li><p>two</p></ul><pre>a\n  b</pre><table><tr><td>x<td>y</table><a href="https://example.org/1">this</a>'
        '<blockquote style="border:none">indented</blockquote>'
    )
    assert parse_raw_email(build_email(html.encode("gbk"), Content_Type="text/html")).text == (
        "发票 & more\n\n- one\n- two\n\na\n  b\n\nx\ty\n\nthis <https://example.org/1>\n\nindented"
    )


def test_deeply_nested_html_retains_text():
    assert (
        parse_raw_email(build_email("<div>" * 1500 + "Deep" + "</div>" * 1500 + "End", Content_Type="text/html")).text
        == "Deep\nEnd"
    )


def test_long_html_is_parsed_across_chunks():
    assert (
        parse_raw_email(build_email("<b class='x'>发&amp;票</b>" * 20_000, Content_Type="text/html")).text
        == "发&票" * 20_000
    )


def test_flowed_lines_are_joined():
    assert parse_raw_email(
        build_email("发 \n票 is  \nlate\nKim", Content_Type="text/plain; format=flowed; delsp=yes")
    ).text == ("发票 is late\nKim")


@pytest.mark.parametrize(
    ("parameter", "name"),
    [
        ("filename*=utf-8''%E5%8F%91%E7%A5%A8.txt", "发票.txt"),
        ('filename="=?utf-8?B?5Y+R56WoLnR4dA==?="', "发票.txt"),
        ('filename="发票.txt"', "发票.txt"),
        ('filename="../../notes.txt"', "notes.txt"),
        ("size=4", "attachment.txt"),
    ],
)
def test_attachment_names_are_decoded_and_sanitized(parameter, name):
    message = parse_raw_email(build_multipart_email("\nSee", f"Content-Disposition: attachment; {parameter}\n\nNote"))
    assert (message.text, [file.name for file in message.attachments]) == ("See", [name])


def test_attached_email_becomes_attachment():
    [file] = parse_raw_email(
        build_multipart_email("\nSee", "Content-Type: message/rfc822\n\nSubject: 发票\n\nWords")
    ).attachments
    assert (file.name, file.content) == ("attachment.eml", "Subject: 发票\r\n\r\nWords".encode())


def build_nested_email(depth):
    body = "".join(f"--{n}\nContent-Type: multipart/mixed; boundary={n + 1}\n\n" for n in range(depth))
    return build_email(f"{body}--{depth}\n\nDeep", Content_Type="multipart/mixed; boundary=0")


@pytest.mark.parametrize(
    ("build_raw_email", "expected_error"),
    [
        (lambda: build_email() + bytes(limits.MAX_EMAIL_BYTES), "larger than 50 MB"),
        (lambda: build_email(bytes(limits.MAX_ATTACHMENT_BYTES), Content_Type="video/mp4"), "larger than 25 MB"),
        (lambda: build_nested_email(5000), "nested"),
        (lambda: build_email("<div>" * 200_000 + "</b>" * 200_000, Content_Type="text/html"), "HTML is nested"),
        (lambda: build_multipart_email(*["\nx"] * 2000), "1,000 parts"),
        (lambda: build_email("\n" * limits.MAX_LINES), "lines"),
        (lambda: build_email(X_Padding="x" * limits.MAX_HEADER_BYTES), "headers"),
        (lambda: build_email("word " * 30_000), "100,000 characters"),
        (lambda: build_email("x" * limits.MAX_TEXT_BYTES), "5 MB of text"),
        (lambda: build_email("AAEC", Content_Type="application/pkcs7-mime"), "encrypted"),
    ],
)
def test_email_over_limit_retains_headers_and_reports_error(build_raw_email, expected_error):
    message = parse_raw_email(build_raw_email())
    assert expected_error in message.error
    assert (message.id, message.reply_to.to, message.subject) == ("<1@example.org>", "kim@example.org", "Help")
    assert len(message.text) <= limits.MAX_NEW_TEXT_CHARACTERS


def test_email_within_limits_is_parsed():
    assert parse_raw_email(build_nested_email(20)).text == "Deep"
    long_thread = parse_raw_email(
        build_email("Yes.\n\nOn 1 Mar 2027, Kim wrote:\n" + "> history\n" * 50_000, Subject="Re: Help")
    )
    assert (long_thread.text, long_thread.error) == ("Yes.", "")


CORRUPT_FRAGMENTS = [
    *(b"\r\n", b"\r\n\r\n", b"\0", b"\xff", b"\xed\xa0\x80", b'"', b"(" * 2000, b"<", b";", b",", b"@", b"*=", b"*0*="),
    *(b"=?utf-7?q?+2AA-?=", b"=?utf-8?b?A?=", b"=?\xff?q?=00?=", b"&#0;&#xD800;", b"--mixed\r\n", b"; charset=utf-16"),
    *(b"\r\nContent-Type: message/rfc822\r\n", b"\r\nContent-Type: message/delivery-status\r\n", b"\r\nFrom: "),
    *(b"\r\nDate: 1 Jan 0001 00:00 +2359\r\n", b"\r\nContent-Transfer-Encoding: x-uuencode\r\n", b"\r\nReply-To: "),
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 500), st.sampled_from(CORRUPT_FRAGMENTS) | st.binary(max_size=6)), max_size=6))
def test_corrupt_email_yields_storable_message(insertions):
    raw = build_multipart_email(
        "\nHi", "Content-Type: text/html\n\n<p>Hi</p>", PNG_PART, Authentication_Results="mx; dmarc=pass"
    )
    for offset, fragment in insertions:
        raw = raw[:offset] + fragment + raw[offset:]
    message = parse_raw_email(raw, "mx")
    assert "\\u0000" not in message.model_dump_json(exclude={"raw": True, "attachments": {"__all__": {"content"}}})
    assert message.raw == raw
    assert message.reply_to.to or message.error or message.kind != "human"
