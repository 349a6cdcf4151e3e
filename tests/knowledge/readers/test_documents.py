import datetime
import io
import re
import sys
import zipfile
from dataclasses import replace

import docx
import pytest
from fpdf import FPDF
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.errors import KnowledgeError
from knowledge.readers.chunking import MAX_PASSAGE_TOKENS, chunk_blocks, estimate_tokens
from knowledge.readers.files import ATTACHMENT_LIMITS, FILE_LIMITS, extract_attachment_text, read_content
from knowledge.readers.sandbox import parse_in_subprocess
from knowledge.sources import KnowledgeSource, Passage


def read_source(content, suffix=".md"):
    [source] = read_content(content.encode() if isinstance(content, str) else content, suffix, f"help/page{suffix}")
    return source


def get_passage_texts(source):
    return [passage.text for passage in source.passages]


def build_pdf(*pages):
    document = FPDF()
    for number, lines in enumerate(pages, 1):
        document.add_page()
        document.set_font("helvetica", size=8)
        document.text(10, 290, f"Acme - Page {number}" if lines else "")
        for size, text in lines:
            document.set_font("helvetica", size=size)
            document.multi_cell(60, size / 2, text, new_x="LMARGIN")
            document.ln(5)
    return bytes(document.output())


def build_docx():
    document = docx.Document()
    document.add_heading("Returns", 0)
    document.add_heading("Steps", 1)
    document.add_paragraph("Pack it", style="List Bullet")
    table = document.add_table(2, 2)
    for number, text in enumerate(["Zone", "Days", "EU", "3"]):
        table.cell(*divmod(number, 2)).text = text
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_front_matter_and_heading_paths_are_parsed():
    page = "---\nTitle: Returns\ncategory: Orders\ndate: 2024-03-01\nurl: https://shop.example/help/returns\n---\n"
    page += "See [prices](/prices).\n\n## EU\n### Cost\nFree.\n\nUS\n---\nPaid."
    assert read_source(page) == KnowledgeSource(
        id="help/page.md",
        title="Returns",
        passages=(
            Passage((), "See [prices](https://shop.example/prices)."),
            Passage(("EU", "Cost"), "Free."),
            Passage(("US",), "Paid."),
        ),
        category="Orders",
        url="https://shop.example/help/returns",
        date=datetime.date(2024, 3, 1),
    )


def test_draft_document_yields_no_sources():
    assert read_content(b"---\ndraft: true\n---\nSoon.", ".md", "a.md") == []


def test_markup_is_stripped_outside_code():
    source = read_source(
        '# Using \\.NET and C\\#<a name="net"></a>\n\n**Topics**\n+ [One](#one)\n\n'
        "It is low\\-level \\(see [Limits](limits.md#top)\\)\\. `a\\.b`<!-- agents only -->\n\n"
        "```\n# no heading\n\n<!-- kept -->\n```\n\nType <!-- to open a comment."
    )
    assert source.title == "Using .NET and C#"
    assert get_passage_texts(source) == [
        "It is low-level (see Limits). `a\\.b`\n\n"
        "```\n# no heading\n\n<!-- kept -->\n```\n\nType <!-- to open a comment."
    ]


def test_split_table_repeats_header():
    header, rows = "| Country | Days |\n|---|---|\n", [f"| Country {number} | {number} |" for number in range(150)]
    parts = get_passage_texts(read_source(header + "\n".join(rows)))
    assert len(parts) > 1
    assert all(part.startswith(header) for part in parts)
    assert [row for part in parts for row in part.removeprefix(header).split("\n")] == rows


def test_list_within_token_limit_is_not_split():
    steps = "\n\n".join(f"{number}. " + "Turn the dial again. " * 4 + "Wait." for number in range(1, 6))
    assert get_passage_texts(read_source("Some words here. " * 30 + "\n\n" + steps))[1] == steps


def test_chinese_is_split_at_sentence_boundaries():
    parts = get_passage_texts(read_source("商品签收后七天内可以申请退货。" * 50, ".txt"))
    assert all(part.endswith("。") and len(part) <= MAX_PASSAGE_TOKENS for part in parts)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.text("ab 1.。中\n-", min_size=1, max_size=30), st.integers(1, 80)), max_size=5))
def test_chunking_preserves_text_and_bounds_passage_size(repeats):
    blocks = [text * repeat_count for text, repeat_count in repeats]
    passages = chunk_blocks(blocks)
    assert re.sub(r"\s", "", "".join(passages)) == re.sub(r"\s", "", "".join(blocks))
    assert all(estimate_tokens(passage) < 1.5 * MAX_PASSAGE_TOKENS for passage in passages)


def test_html_boilerplate_is_removed():
    source = read_source(
        "<title>Shop</title><header>Sign in</header><div class=sidebar>Other pages</div><h1>Returns</h1>"
        "<p>Within 30 days (really).<script>track()</script><p style='display: none'>Agents only</p>"
        "<details><summary>Cost?</summary><ul><li>EU: free<li>US: $5</ul></details>"
        "<h2 id=menu>Menu</h2><div class=accordion-body hidden>Soup</div><footer>Imprint</footer>",
        ".html",
    )
    assert source.title == "Returns"
    assert source.passages == (
        Passage((), "Within 30 days (really)."),
        Passage(("Cost?",), "- EU: free\n- US: $5"),
        Passage(("Menu",), "Soup"),
    )


def test_docx_headings_lists_and_tables_are_parsed():
    source = read_source(build_docx(), ".docx")
    assert source.title == "Returns"
    assert source.passages == (Passage(("Steps",), "- Pack it\n\n| Zone | Days |\n| --- | --- |\n| EU | 3 |"),)


def test_pdf_is_parsed_without_page_footers():
    body = "We refund every order within thirty days of its delivery to your door."
    source = read_source(
        build_pdf([(22, "Manual"), (15, "Refunds"), (11, body), (11, "Ask.")], [(15, "Tax"), (11, body)]), ".pdf"
    )
    assert source.title == "Manual"
    assert source.passages == (Passage(("Refunds",), f"{body}\n\nAsk."), Passage(("Tax",), body))


@pytest.mark.parametrize(
    ("content", "suffix", "expected_error"),
    [
        (build_pdf([]), ".pdf", "looks scanned"),
        (b"%PDF-1.4 broken", ".pdf", "damaged"),
        (b"not a zip", ".docx", "damaged"),
        (b"", ".md", "contains no text"),
        (bytes(range(256)) * 4, ".txt", "not text"),
        (b"---\ntitle: [\n---\nText", ".md", "front matter"),
        (b"old", ".doc", "save it as .docx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_error_states_cause(content, suffix, expected_error):
    with pytest.raises(KnowledgeError, match=expected_error):
        read_source(content, suffix)


def test_attachment_text_is_extracted():
    assert extract_attachment_text("log.TXT", "café".encode("utf-16")) == "café"
    assert (
        extract_attachment_text("a.pdf", build_pdf([(11, "Order 7 is late.")])) == "Acme - Page 1\n\nOrder 7 is late."
    )
    assert "Pack it" in extract_attachment_text("a.docx", build_docx())


def test_attachment_over_limit_is_rejected():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(41 * 2**20))
    for name, content, expected_error in [
        ("a.txt", b"a" * 11 * 2**20, "larger than 10 MB"),
        ("a.docx", buffer.getvalue(), "unpacks to more than 40 MB"),
        ("a.pdf", build_pdf(*[[(11, "Page")]] * 101), "more than 100 pages"),
        ("a.html", b"<nav>Home</nav>", "no text"),
        ("a.exe", b"MZ", "only text"),
    ]:
        with pytest.raises(KnowledgeError, match=expected_error):
            extract_attachment_text(name, content)
    with pytest.raises(KnowledgeError, match="takes more than 0 s"):
        parse_in_subprocess(build_docx(), ".docx", replace(ATTACHMENT_LIMITS, timeout_seconds=0))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory limit")
def test_reader_over_memory_limit_is_terminated():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", b" " * 100 * 2**20)
    with pytest.raises(KnowledgeError, match="needed more than 90 MB"):
        parse_in_subprocess(buffer.getvalue(), ".xlsx", replace(FILE_LIMITS, max_memory_megabytes=90))
