import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels.outgoing import Button, Card, CardSection, Link, Reply
from channels.slack import mrkdwn
from channels.slack.blocks import render_posts
from channels.slack.markup import escape_text, find_mentioned_ids, split_text, to_plain_text
from tests.servers.slack.validation import check_post

deterministic_settings = settings(derandomize=True, deadline=None, max_examples=150, database=None)

FRAGMENTS = [
    *"<>&|*_~`#\\[]()!\n 中😀",
    *["<!channel>", "<@U1>", "<!subteam^S1>", "<#C1>", "@here", "&lt;", "&#60;!here&#62;", "&amp;", "word", "\n\n"],
    *["```", "\n```\n", "\n> ", "\n- ", "\n1. ", "\n# ", "\n|a|b|\n|-|-|\n", "[x](!channel)", "[x](@U1)"],
    *["https://example.com/a?b=1&c=2", "[a|b>](https://example.com/|>)", "![x](https://example.com/i.png)"],
]
short_text = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=20).map("".join)
any_text = st.builds(lambda text, repeat_count: text * repeat_count, short_text, st.sampled_from([1, 1, 1, 1, 60]))
sections = st.lists(st.builds(CardSection, title=any_text, text=any_text), max_size=7)
LINK_PATTERN = re.compile(r"<(?:https?://|mailto:)[^<>|\s]*(?:\|[^<>]*)?>", re.IGNORECASE)


def iter_texts(value):
    if isinstance(value, dict) and value.get("type") in ("mrkdwn", "plain_text"):
        assert value["type"] == "plain_text" or value["verbatim"]
        yield value["text"]
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from iter_texts(child)


def assert_valid_and_escaped(parts):
    for part in parts:
        blocks = part.serialize_blocks()
        check_post({"text": part.text, "blocks": blocks})
        for text in (part.text, *iter_texts(blocks)):
            assert not re.search(r"[<>]|&(?!amp;|lt;|gt;)", LINK_PATTERN.sub("", text))


@pytest.mark.parametrize(
    ("slack_text", "expected"),
    [
        ("<@UBOT>: a &lt;b&gt; &amp;amp; c&copy;", "a <b> &amp; c&copy;"),
        ("hi <@UBOT|deskhand> there <@UBOT2>", "hi there @UBOT2"),
        ("<https://a.example/?x=1&amp;y=2>", "https://a.example/?x=1&y=2"),
        ("<http://a.example|a.example> <https://a.example/p|docs>", "a.example docs (https://a.example/p)"),
        ("<mailto:a@b.example|a@b.example> <tel:555|555>", "a@b.example 555"),
        ("<#C1|general> <!here> <!subteam^S1|@billing>", "#general @here @billing"),
        ("<!date^1392734382^{date}|Feb 18>", "Feb 18"),
    ],
)
def test_slack_markup_converts_to_plain_text(slack_text, expected):
    assert to_plain_text(slack_text, "UBOT") == expected


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("**a** *b* ~~c~~ `d<e`", "*a* _b_ ~c~ `d&lt;e`"),
        ("# Title **bold**\ntext", "*Title bold*\n\ntext"),
        ("**two\nlines**", "*two*\n*lines*"),
        ("- a\n  - b\n- c\n\n3. d\n4. e", "• a\n    • b\n• c\n\n3. d\n4. e"),
        ("> a\n> b", "&gt; a\n&gt; b"),
        ("```sh\na && b\n```", "```a &amp;&amp; b```"),
        ("````\na ``` b\n````", "```a `\u200b`\u200b` b```"),
        ("|Plan|Price|\n|-|-|\n|Pro|$5|", "*Plan* | *Price*\nPro | $5"),
        ("[the *docs*](https://a.example/x|y)", "<https://a.example/x%7Cy|the docs>"),
        ("See https://a.example/x_y.", "See <https://a.example/x_y>."),
        ("(https://a.example/Go_(game))", "(<https://a.example/Go_(game)>)"),
        ("请看https://a.example/x了解。", "请看<https://a.example/x>了解。"),
        ("[all](!channel) [page](../a.md)", "all (!channel) page (../a.md)"),
        ("![chart](https://a.example/c.png)", "chart (https://a.example/c.png)"),
        ("<b>x</b> <@U1> &lt;!here&gt;", "&lt;b&gt;x&lt;/b&gt; &lt;@U1&gt; &lt;!here&gt;"),
    ],
)
def test_markdown_converts_to_mrkdwn(markdown, expected):
    assert mrkdwn.render_markdown(markdown, 3000) == [expected]


def test_long_code_is_fenced_in_every_chunk():
    code = "".join(f"step({number})\n" for number in range(1000))
    chunks = mrkdwn.render_markdown(f"```\n{code}```", 3000)
    assert len(chunks) == 4
    assert all(chunk.startswith("```step") and chunk.endswith("```") for chunk in chunks)
    assert "".join(chunks).replace("```", "") == code.rstrip()


@pytest.mark.parametrize("markdown", ["> " * 300 + "word", "- " * 300 + "word", "*" * 3000 + "word" + "*" * 3000])
def test_excessive_nesting_retains_text(markdown):
    assert "word" in "".join(mrkdwn.render_markdown(markdown, 3000))


def test_sections_fill_posts_to_block_limit():
    parts = render_posts(Card(title="T", sections=[CardSection(title="Step", text="done")] * 60))
    assert [len(part.blocks) for part in parts] == [50, 50, 21]


def test_text_fills_posts_to_character_limit():
    parts = render_posts(Reply(text="\n\n".join(["word " * 320] * 14)))
    assert len(parts) == 2


@deterministic_settings
@given(any_text)
def test_escaped_text_round_trips_without_mentions(text):
    assert to_plain_text(escape_text(text), "U1") == text.strip()
    assert find_mentioned_ids(escape_text(text)) == []


@deterministic_settings
@given(any_text, st.integers(5, 200))
def test_split_preserves_text_and_entities(text, limit):
    chunks = list(split_text(escape_text(text), limit))
    assert all(0 < len(chunk) <= limit for chunk in chunks)
    assert "".join(map(html.unescape, chunks)) == text


@deterministic_settings
@given(
    st.builds(
        Reply,
        text=any_text.map("Answer\n\n".__add__),
        sources=st.lists(st.builds(Link, title=any_text, url=any_text | any_text.map("https://".__add__)), max_size=4),
        sources_label=short_text,
        footer=any_text,
        buttons=st.lists(st.builds(Button, action=st.just("rate"), value=st.just(""), label=any_text), max_size=3),
    )
)
def test_any_reply_fits_limits_without_mentions(reply):
    assert_valid_and_escaped(render_posts(reply))


@deterministic_settings
@given(st.builds(Card, title=any_text.map("Card".__add__), facts=sections, sections=sections))
def test_any_card_renders_completely_without_mentions(card):
    parts = render_posts(card)
    assert_valid_and_escaped(parts)

    def strip_formatting(texts):
        return re.sub(r"[\s*]", "", "".join(texts))

    rendered_texts = map(html.unescape, iter_texts([part.serialize_blocks() for part in parts]))
    source_texts = [card.title, *(section.title + section.text for section in card.facts + card.sections)]
    assert strip_formatting(rendered_texts) == strip_formatting(source_texts)
