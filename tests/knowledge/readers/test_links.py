from pathlib import Path

import pytest

from knowledge.errors import KnowledgeError
from knowledge.readers.files import read_content
from knowledge.readers.links import BaseUrl, parse_base_url


def build_link(base_url, relative_path):
    return BaseUrl(Path("/docs"), parse_base_url(base_url)).build_link(Path("/docs", relative_path))


@pytest.mark.parametrize(
    ("relative_path", "expected"),
    [
        ("orders/returns.md", "orders/returns"),
        ("Returns.MDX", "Returns"),
        ("release-1.2.markdown", "release-1.2"),
        ("index.md", ""),
        ("orders/_index.md", "orders/"),
        ("orders/README.md", "orders/"),
        ("orders/index.html", "orders/"),
        ("orders/returns.html", "orders/returns.html"),
        ("readme.html", "readme.html"),
        ("reindex.md", "reindex"),
        ("index.pdf", "index.pdf"),
        ("Size guide (EU).pdf", "Size%20guide%20%28EU%29.pdf"),
        ("C# 100%?.md", "C%23%20100%25%3F"),
        ("退款/größe.md", "%E9%80%80%E6%AC%BE/gr%C3%B6%C3%9Fe"),
        ("mailto:returns.md", "mailto%3Areturns"),
    ],
)
def test_link_is_published_path_below_base_url(relative_path, expected):
    assert build_link("https://shop.example/help", relative_path) == f"https://shop.example/help/{expected}"


@pytest.mark.parametrize(
    ("base_url", "expected"),
    [
        ("https://shop.example", "https://shop.example/a%20b/returns"),
        (" http://wiki:8080/my help// ", "http://wiki:8080/my%20help/a%20b/returns"),
        ("www.shop.example/help/", "https://www.shop.example/help/a%20b/returns"),
        ("https://shop.example/@team/", "https://shop.example/@team/a%20b/returns"),
        ("https://shop.example/{stem}.html", "https://shop.example/a%20b/returns.html"),
        ("https://shop.example/blob/main/{path}", "https://shop.example/blob/main/a%20b/returns.md"),
        ("https://shop.example/#/{stem}", "https://shop.example/#/a%20b/returns"),
    ],
)
def test_base_url_form_is_accepted(base_url, expected):
    assert build_link(base_url, "a b/returns.md") == expected


@pytest.mark.parametrize(
    ("base_url", "expected_error"),
    [
        ("shop.example/help", "http or https URL"),
        ("/help/", "http or https URL"),
        ("ftp://shop.example/", "http or https URL"),
        ("https:///help", "http or https URL"),
        ("https://my shop.example/", "http or https URL"),
        ("https://shop.example:port/", "http or https URL"),
        ("https://[shop/", "http or https URL"),
        ("https://{stem}.shop.example/", "http or https URL"),
        ("https://shop.example/help?lang=en", "query or fragment"),
        ("https://shop.example/help#top", "query or fragment"),
        ("https://shop.example/{name}", "only the placeholders"),
        ("https://shop.example/{path}}", "only the placeholders"),
        ("https://shop.example{path}", "after the host"),
        ("https://ann:secret@shop.example/", "user name or password"),
        ("ann:secret@shop.example/", "user name or password"),
    ],
)
def test_invalid_base_url_is_rejected(base_url, expected_error):
    with pytest.raises(KnowledgeError, match=expected_error) as raised:
        parse_base_url(base_url)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("suffix", "text", "expected"),
    [
        (".md", "Text", "https://shop.example/help/page"),
        (".md", "---\nurl: https://other.example/a\n---\nText", "https://other.example/a"),
        (".md", "---\nurl: /returns/\n---\nText", "https://shop.example/returns/"),
        (".html", '<link rel="canonical" href="https://other.example/a"><p>Text', "https://other.example/a"),
        (".csv", "question,answer,url\nRefund?,Yes,https://other.example/a", "https://other.example/a"),
        (".csv", "question,answer\nRefund?,Yes", ""),
    ],
)
def test_default_url_applies_only_to_documents_without_url(suffix, text, expected):
    [source] = read_content(text.encode(), suffix, "page", default_url="https://shop.example/help/page")
    assert source.url == expected
