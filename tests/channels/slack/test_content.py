"""Tests for the text, addressee and sender that are read from a post."""

import pytest

from channels.messages import EditEvent, Person
from channels.slack.content import list_files
from channels.slack.events import extract_text, parse_changes, parse_message
from channels.slack.wire import BotIdentity, SlackPost

IDENTITY = BotIdentity(team_id="T1", user_id="UBOT")
BOT_MENTION = {"type": "user", "user_id": "UBOT"}
WORKFLOW = {"user": None, "subtype": "bot_message", "bot_id": "B1", "username": "Ask IT", "workflow_id": "Wf1"}


def build_post(**fields):
    return SlackPost.model_validate({"ts": "1.0", "user": "UADA"} | fields)


def parse_post(channel="C1", **fields):
    return parse_message(build_post(**fields), channel, IDENTITY)


def build_element(element_type, *children, **fields):
    elements = [{"type": "text", "text": child} if isinstance(child, str) else child for child in children]
    return {"type": element_type, "elements": elements} | fields


def build_rich_text(*children):
    return build_element("rich_text", build_element("rich_text_section", *children))


def build_section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


TABLE = {
    "type": "table",
    "rows": [
        [build_rich_text("Order"), build_rich_text("Carrier"), build_rich_text("Unit\ncount")],
        [{"type": "raw_text", "text": "A<1>"}, None, {"type": "raw_number", "value": 3}],
    ],
}
TABLE_TEXT = "Order | Carrier | Unit count\nA<1> |  | 3"
TEXT_CASES = {
    "rich text that repeats the text": (
        {"text": "<@UBOT> is *a &amp; b* up?", "blocks": [build_rich_text(BOT_MENTION, " is a & b up?")]},
        "is a & b up?",
    ),
    "text with a label that the blocks lack": (
        {"text": "see <#C2|billing>", "blocks": [build_rich_text("see ", {"type": "channel", "channel_id": "C2"})]},
        "see #billing",
    ),
    "inline elements": (
        {
            "blocks": [
                build_rich_text(
                    {"type": "text", "text": "8 EUR", "style": {"strike": True}},
                    " ",
                    {"type": "link", "url": "https://a.example/?b&c", "text": "price"},
                    {"type": "emoji", "name": "eyes"},
                    {"type": "date", "timestamp": 1, "fallback": " 4 May "},
                    {"type": "broadcast", "range": "here"},
                    " \ud83d",
                )
            ]
        },
        "~8 EUR~ price (https://a.example/?b&c):eyes: 4 May @here ?",
    ),
    "list, quote and code": (
        {
            "blocks": [
                build_element(
                    "rich_text",
                    build_element("rich_text_list", build_element("rich_text_section", "a"), style="ordered", offset=1),
                    build_element("rich_text_list", build_element("rich_text_section", "b"), style="bullet"),
                    build_element("rich_text_quote", "c\nd"),
                    build_element("rich_text_preformatted", "x < 1"),
                )
            ]
        },
        "2. a\n• b\n> c\n> d\n```\nx < 1\n```",
    ),
    "layout blocks below a summary": (
        {
            "text": "New request",
            "blocks": [
                {"type": "header", "text": {"type": "plain_text", "text": "VPN"}},
                build_section("Why?") | {"fields": [{"type": "mrkdwn", "text": "Site: Oslo"}]},
                {"type": "divider"},
                build_element("context", {"type": "mrkdwn", "text": "by <@UADA>"}),
                build_element("actions", {"type": "button", "text": {"type": "plain_text", "text": "Close"}}),
                {"type": "markdown", "text": "Since Monday"},
                {"type": "future_block", "title": {"type": "plain_text", "text": "Unknown type"}},
            ],
        },
        "New request\nVPN\nWhy?\nSite: Oslo\nby @UADA\nSince Monday\nUnknown type",
    ),
    "table in blocks": ({"text": "why?", "blocks": [build_rich_text("why?"), TABLE]}, f"why?\n{TABLE_TEXT}"),
    "table in an attachment": (
        {"text": "why?", "attachments": [{"fallback": "[no preview available]", "blocks": [TABLE]}]},
        f"why?\n\n{TABLE_TEXT}",
    ),
    "attachment fields": (
        {"attachments": [{"pretext": "Alert", "title": "Disk", "fields": [{"title": "Free", "value": 0}]}]},
        "Alert\nDisk\nFree: 0",
    ),
    "forward with blocks": (
        {"text": "fyi", "attachments": [{"is_share": True, "message_blocks": [{"message": {"blocks": [TABLE]}}]}]},
        f"fyi\n\n{TABLE_TEXT}",
    ),
    "forward of a forward": (
        {"attachments": [{"is_share": True, "text": "a", "attachments": [{"is_share": True, "text": "b"}]}]},
        "a\nb",
    ),
    "link to a post": (
        {"text": "fyi", "attachments": [{"is_msg_unfurl": True, "from_url": "https://a.example", "text": "Why?"}]},
        "fyi\n\nWhy?",
    ),
    "link previews": (
        {
            "text": "fyi",
            "attachments": [{"from_url": "https://a.example", "text": "Ad"}, {"is_app_unfurl": True, "text": "Ad"}],
        },
        "fyi",
    ),
}


@pytest.mark.parametrize(("fields", "expected"), TEXT_CASES.values(), ids=TEXT_CASES)
def test_visible_content_is_read_once(fields, expected):
    message = parse_post(**fields)
    assert (message.text, message.error) == (expected, "")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"text": "New request", "blocks": [build_section("<@UBOT> why?")]}, "bot"),
        ({"blocks": [build_rich_text(BOT_MENTION)]}, "bot"),
        ({"blocks": [build_rich_text("<@UBOT> is typed text")]}, "nobody"),
        ({"text": "fyi", "attachments": [{"is_share": True, "text": "<@UBOT> why?"}]}, "nobody"),
    ],
)
def test_only_own_mention_addresses_bot(fields, expected):
    assert parse_post(**fields).addressee == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (WORKFLOW, "human"),
        ({"bot_id": "B1", "bot_profile": {"is_workflow_bot": True}}, "human"),
        (WORKFLOW | {"text": "Stand-up in five minutes"}, "notice"),
        (WORKFLOW | {"channel": "D1"}, "notice"),
        ({"bot_id": "B1"}, "notice"),
        ({"user": "USLACK", "channel": "D1"}, "notice"),
        ({"user": "USLACKBOT"}, "notice"),
    ],
)
def test_workflow_mention_is_only_automated_question(fields, expected):
    assert parse_post(**{"text": "<@UBOT> why?"} | fields).kind == expected


def test_workflow_requester_is_only_mentioned_person():
    assert parse_post(**WORKFLOW, text="<@UBOT> from <@UADA>").sender == Person(id="UADA")
    assert parse_post(**WORKFLOW, text="<@UBOT> from <@UADA> for <@UBEN>").sender.name == "Ask IT"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"text": "<@UBOT> Sent by <@UADA>\n*What do you need?*\nA laptop\n\n*Site:* Oslo"}, "A laptop\n\nOslo"),
        ({"blocks": [build_rich_text({"type": "text", "text": "Topic\n", "style": {"bold": True}}, "VPN")]}, "VPN"),
        ({"text": "<@UBOT> <@UADA> cannot log in\nSince Monday"}, "@UADA cannot log in\nSince Monday"),
        ({"text": "<@UBOT>\n*Is the VPN up?*"}, "*Is the VPN up?*"),
    ],
)
def test_workflow_form_labels_are_not_part_of_question(fields, expected):
    message = parse_post(**WORKFLOW, **fields)
    assert message.text == expected
    assert (message.original_text or message.text) == extract_text(build_post(**fields), IDENTITY)


def test_changed_table_yields_edit():
    post, previous_post = build_post(text="why?", blocks=[TABLE]), build_post(text="why?")
    assert parse_changes(post, previous_post, "C1", IDENTITY) == [
        EditEvent(channel="slack", message_id="T1:C1:1.0", text=f"why?\n{TABLE_TEXT}")
    ]


def test_forwarded_files_are_listed():
    post = build_post(files=[{"id": "F1"}], attachments=[{"is_share": True, "files": [{"id": "F2"}]}])
    assert [file.id for file in list_files(post)] == ["F1", "F2"]
