"""Tests for reading archives into threads."""

import gzip
import os
from contextlib import closing

import pytest

from bot.config.settings import load_settings
from bot.container import Container
from bot.errors import UserError
from bot.reports.backtest import archive, mail_files, mbox, slack
from bot.reports.backtest.runner import Backtest, BacktestOptions
from channels.email import limits
from tests.bot.reports.backtest import archives
from tests.bot.reports.backtest.archives import (
    AGENT_ADDRESS,
    SUPPORT_ADDRESS,
    build_exchange,
    build_raw_email,
    write_archive,
)

HOURS_QUESTION = "Are you open at weekends?\nFrom 9:00 would suit me."
EMAILS = [
    *build_exchange("ada", HOURS_QUESTION, "Only on Saturdays."),
    *build_exchange("bo", "Do you ship to Tromsø?", "We do.", minute=60),
]
EXPECTED_REPLIES = {
    "bo@example.org": ["Hi Bo,\n\nWe do.\n\nBest,\nSam"],
    "ada@example.org": ["Hi Ada,\n\nOnly on Saturdays.\n\nBest,\nSam"],
}
MBOX_CONTENT = archives.build_mbox(EMAILS)


def read_threads(path, **options):
    container = Container(load_settings())
    with closing(container.database), closing(Backtest(container, BacktestOptions(path, **options))) as backtest:
        backtest.read_archive(lambda *_: None)
        return list(backtest.iter_threads()), backtest.read_report


def get_replies_by_requester(threads):
    return {
        thread.first_message.sender.id: [message.text for message in thread.first_agent_replies] for thread in threads
    }


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("plain.mbox", MBOX_CONTENT),
        ("Inbox", b"\xef\xbb\xbf" + archives.build_mbox(reversed(EMAILS)).replace(b"\n", b"\r\n")),
        ("classic-mac.mbox", MBOX_CONTENT.replace(b"\n", b"\r")),
        ("unescaped.mbox", MBOX_CONTENT.replace(b">From ", b"From ")),
        ("undated.mbox", b"".join(b"From someone\n" + raw + b"\n" for raw in EMAILS)),
        (
            "takeout.zip",
            {"Takeout/Mail/All mail Including Spam and Trash.mbox": MBOX_CONTENT, "Takeout/index.html": b"<p>"},
        ),
        (
            "apple",
            {
                "In.mbox/mbox": archives.build_mbox(EMAILS[::2]),
                "Sent Messages.mbox/mbox": archives.build_mbox(EMAILS[1::2]),
            },
        ),
        (
            "emls",
            {f"{9 - index}.EML": raw for index, raw in enumerate(EMAILS)} | {"._1.eml": b"\0", "logo.png": b"\x89PNG"},
        ),
        (
            "Maildir",
            {
                f"{('cur', '.Sent/cur', 'new', '.Sent/cur')[index]}/{index}.host:2,S": raw
                for index, raw in enumerate(EMAILS)
            },
        ),
    ],
)
def test_all_archive_formats_yield_same_threads(tmp_path, name, files):
    threads, read_report = read_threads(write_archive(tmp_path / name, files))
    assert list(get_replies_by_requester(threads).items()) == list(EXPECTED_REPLIES.items())
    assert HOURS_QUESTION in threads[1].first_message.text and "Tromsø" in threads[0].first_message.text
    assert (read_report.message_count, read_report.skip_counts, read_report.errors) == (4, {}, [])


def test_non_customer_messages_are_skipped_and_counted(tmp_path):
    labels = ("Spam,Unread", "Trash", "Chat", "Drafts")
    skipped_emails = [
        *(build_raw_email(label, "eve@example.org", "Do you sell hats?", X_Gmail_Labels=label) for label in labels),
        EMAILS[0],
        build_raw_email("away", "ada@example.org", "I am away.", in_reply_to="to-ada", Auto_Submitted="auto-replied"),
        build_raw_email(
            "news", "news@paper.example", "Read all about it", List_Unsubscribe="<https://paper.example/stop>"
        ),
        build_raw_email("offer", AGENT_ADDRESS, "Would you like a quote?", to="cy@example.org", subject="Quote"),
        build_raw_email("yes", "cy@example.org", "How much is it?", subject="Re: Quote", in_reply_to="offer", minute=9),
        build_raw_email(
            "note", AGENT_ADDRESS, "Our margin is forty percent.", to="kim@shop.example", in_reply_to="ada", minute=1
        ),
        build_raw_email(
            "late", AGENT_ADDRESS, "It is fixed.", to="di@example.org", subject="Re: Zip", in_reply_to="gone"
        ),
    ]
    threads, read_report = read_threads(
        write_archive(tmp_path / "all.mbox", archives.build_mbox(EMAILS + skipped_emails))
    )
    assert get_replies_by_requester(threads) == EXPECTED_REPLIES
    assert (read_report.skip_counts.total(), len(read_report.skip_counts)) == (10, 10)


def test_maildir_folders_and_flags_act_as_labels(tmp_path):
    excluded_email = build_raw_email("x", "eve@example.org", "Do you sell hats?")
    names = (".INBOX.Junk/cur/1:2,S", ".Drafts/cur/2:2,", "cur/3:2,ST", "tmp/4")
    threads, read_report = read_threads(
        write_archive(tmp_path / "Maildir", dict.fromkeys(names, excluded_email) | {"new/5": EMAILS[0]})
    )
    assert (get_replies_by_requester(threads), read_report.skip_counts.total()) == ({"ada@example.org": []}, 3)


def test_threads_are_linked_by_thread_id_subject_or_reference(tmp_path):
    emails = [
        build_raw_email("a", "ada@example.org", "One?", X_GM_THRID="17"),
        build_raw_email(
            "a2", AGENT_ADDRESS, "By Gmail's id.", to="ada@example.org", subject="Other", X_GM_THRID="17", minute=1
        ),
        build_raw_email("b", "bo@example.org", "Two?"),
        build_raw_email("b2", AGENT_ADDRESS, "By subject.", to="bo@example.org", subject="RE: question", minute=1),
        build_raw_email("c", "cy@example.org", "Three?", minute=500),
        build_raw_email("c2", AGENT_ADDRESS, "Despite the clock.", to="cy@example.org", in_reply_to="c"),
        build_raw_email("c3", "cy@work.example", "From my other address.", in_reply_to="c2", minute=600),
        build_raw_email("d", "di@example.org", "Four?", in_reply_to="newsletter"),
        build_raw_email("e", "ed@example.org", "Five?", in_reply_to="newsletter"),
        build_raw_email(
            "f",
            SUPPORT_ADDRESS,
            "Six?",
            subject="Contact form",
            Reply_To="flo@example.org",
            X_Gmail_Labels="Sent,Inbox",
        ),
        build_raw_email(
            "f2",
            SUPPORT_ADDRESS,
            "To the visitor.",
            to="flo@example.org",
            in_reply_to="f",
            Reply_To="t1@tickets.example",
        ),
    ]
    threads, _ = read_threads(write_archive(tmp_path / "all.mbox", archives.build_mbox(emails)))
    assert get_replies_by_requester(threads) == {
        "ada@example.org": ["By Gmail's id."],
        "bo@example.org": ["By subject."],
        "cy@example.org": ["Despite the clock."],
        "di@example.org": [],
        "ed@example.org": [],
        "flo@example.org": ["To the visitor."],
    }


@pytest.mark.parametrize(
    ("mailbox", "requester", "expected_team"),
    [
        ("help@shop.example", "ada@example.org", "help@shop.example and everyone at shop.example"),
        ("tentshop@gmail.com", "ada@gmail.com", "tentshop@gmail.com"),
        ("it@firm.example", "ada@firm.example", "it@firm.example"),
    ],
)
def test_team_is_inferred_and_reported(tmp_path, mailbox, requester, expected_team):
    emails = [
        build_raw_email("r", mailbox, "Yes.", to=requester, in_reply_to="q"),
        build_raw_email("q", requester, "Is it on?", to=mailbox),
    ]
    threads, read_report = read_threads(write_archive(tmp_path / "one.mbox", archives.build_mbox(emails)))
    assert get_replies_by_requester(threads) == {requester: ["Yes."]}
    assert read_report.notes == [f"The team is {expected_team}, inferred from the archive. Use --team to change that."]


def test_team_option_overrides_inference(tmp_path):
    agency_reply = build_raw_email("r", "kim@agency.example", "Yes.", to="ada@example.org", in_reply_to="ada")
    path = write_archive(tmp_path / "one.mbox", archives.build_mbox([EMAILS[0], agency_reply]))
    assert get_replies_by_requester(read_threads(path)[0]) == {"ada@example.org": []}
    assert get_replies_by_requester(read_threads(path, team=("@shop.example", "kim@agency.example"))[0]) == {
        "ada@example.org": ["Yes."]
    }


def test_malformed_emails_are_reported_and_skipped(tmp_path, monkeypatch):
    for module in (limits, mbox, mail_files):
        monkeypatch.setattr(module, "MAX_EMAIL_BYTES", 5000)
    oversized_email = build_raw_email("huge", "eve@example.org", "word\n" * 5000, subject="Photos")
    content = archives.build_mbox(
        [EMAILS[0], b"\x00\xff rubbish\n", oversized_email, *EMAILS[1:], build_raw_email("cut", "cy@example.org", "Hi")]
    )
    threads, read_report = read_threads(
        write_archive(tmp_path / "truncated.mbox", content[: content.rindex(b"Subject") + 3])
    )
    assert get_replies_by_requester(threads) == EXPECTED_REPLIES
    assert [error.partition(": ")[0] for error in read_report.errors] == [
        "truncated.mbox, email 2",
        "truncated.mbox, email 3 (“Photos”)",
        "truncated.mbox, email 7",
        "truncated.mbox",
    ]


def test_truncated_zip_is_partially_recovered(tmp_path):
    padding = build_raw_email("x", "eve@example.org", os.urandom(9000).hex("\n", 30), Auto_Submitted="auto-generated")
    path = write_archive(
        tmp_path / "takeout.zip", {"a.eml": EMAILS[0], "Mail/All.mbox": archives.build_mbox([*EMAILS[1:], padding])}
    )
    path.write_bytes(path.read_bytes()[:-3000])
    threads, read_report = read_threads(path)
    assert get_replies_by_requester(threads) == EXPECTED_REPLIES
    assert read_report.errors[0].startswith("takeout.zip: The zip is truncated or corrupt. It was read up to Mail/All")


@pytest.mark.parametrize("truncated_bytes", [0, 30])
def test_zip_bomb_is_rejected(tmp_path, monkeypatch, truncated_bytes):
    monkeypatch.setattr(archive, "_RATIO_EXEMPT_BYTES", 0)
    path = write_archive(tmp_path / "bomb.zip", {"all.mbox": MBOX_CONTENT + bytes(5_000_000)})
    os.truncate(path, path.stat().st_size - truncated_bytes)
    with pytest.raises(UserError, match="more than 200 times its size"):
        read_threads(path)


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "not an email"),
        (gzip.compress(MBOX_CONTENT), "Extract it"),
        (b"!BDN\0", "Outlook"),
    ],
    ids=["empty", "table", "gzip", "pst"],
)
def test_unsupported_file_is_rejected_with_cause(tmp_path, content, expected_error):
    with pytest.raises(UserError, match=expected_error):
        read_threads(write_archive(tmp_path / "mail", content))


def build_post(ts, user, text, thread_ts=None, **extra_fields):
    return {
        "type": "message",
        "ts": f"{ts}.000100",
        "user": user,
        "text": text,
        "thread_ts": thread_ts and f"{thread_ts}.000100",
    } | extra_fields


SLACK_EXPORT = {
    "users.json": [
        {"id": "U1", "team_id": "T1", "real_name": "Ada Byron"},
        {"id": "U2", "team_id": "T1", "real_name": "Sam Reed"},
        {"id": "U3", "team_id": "T1", "real_name": "Gus", "is_restricted": True},
    ],
    "channels.json": [
        {"id": "C1", "name": "it", "members": ["U1", "U2"]},
        {"id": "C2", "name": "clients", "members": ["U3"]},
    ],
    "groups.json": [{"id": "G1", "name": "hr"}],
    "dms.json": [{"id": "D012345678"}],
    "it/2026-03-03.json": [
        build_post(1772500000, "U2", "<@U1> see <https://it.example/vpn|this> &amp; retry", 1772400000)
    ],
    "it/2026-03-02.json": [
        build_post(1772400000, "U1", "How do I get on the VPN?", 1772400000),
        build_post(1772400001, "U1", "<@U1> has joined the channel", subtype="channel_join"),
        build_post(1772400002, "U9", "Is the build green?", bot_id="B1"),
        build_post(1772400003, "U2", "On it.", 1772400002),
        build_post(1772400004, "U2", "Cake in the kitchen."),
        {"text": "no timestamp"},
    ],
    "it/2026-03-04.json": b'[{"ts": "17725',
    "clients/2026-03-02.json": [build_post(1772300000, "U3", "Where is my invoice?")],
    "hr/2026-03-02.json": [build_post(1772300000, "U1", "What is my salary?")],
    "D012345678/2026-03-02.json": [build_post(1772300000, "U1", "Lunch?")],
}


@pytest.mark.parametrize("name", ["export", "export.zip"])
def test_slack_export_yields_public_channel_threads(tmp_path, name):
    files = {f"Acme export/{path}": item for path, item in SLACK_EXPORT.items()} | {
        "__MACOSX/it/2026-03-02.json": b"\0"
    }
    path = write_archive(tmp_path / name, files)
    threads, read_report = read_threads(path)
    assert get_replies_by_requester(threads) == {
        "U1": ["@Ada Byron see this (https://it.example/vpn) & retry"],
        "U3": [],
    }
    assert [(item.first_message.channel_name, item.first_message.role) for item in threads] == [
        ("#it", "team"),
        ("#clients", "customer"),
    ]
    assert [error.partition(": ")[0] for error in read_report.errors] == [
        "Acme export/it/2026-03-02.json, entry 6",
        "Acme export/it/2026-03-04.json",
    ]
    assert read_report.skip_counts.total() == 6
    assert "were not read (2)" in read_report.notes[0]
    assert [item.first_message.text for item in read_threads(path, channels=("#hr",))[0]] == ["What is my salary?"]
    with pytest.raises(UserError, match="no channel help"):
        read_threads(path, channels=("help",))


def test_slack_export_includes_blocks_forwards_and_workflow_posts(tmp_path):
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "Is the VPN up?"}}
    workflow = {"subtype": "bot_message", "bot_id": "B1", "workflow_id": "Wf1", "blocks": [section]}
    posts = [
        {"ts": "1.0", "user": "U1", "text": "fyi", "attachments": [{"is_share": True, "text": "Is mail down?"}]},
        {"ts": "2.0", **workflow},
        {"ts": "3.0", "thread_ts": "2.0", **workflow},
        {"ts": "4.0", "user": "USLACK", "text": "Did you know?"},
    ]
    threads, _ = read_threads(write_archive(tmp_path / "export", {"it/2026-03-02.json": posts}))
    assert sorted([message.text for message in thread.messages] for thread in threads) == [
        ["Is the VPN up?"],
        ["fyi\n\nIs mail down?"],
    ]


def test_oversized_slack_file_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(slack, "MAX_JSON_FILE_BYTES", 400)
    threads, read_report = read_threads(write_archive(tmp_path / "export.zip", SLACK_EXPORT))
    assert list(get_replies_by_requester(threads)) == ["U3"]
    assert read_report.errors[0].startswith("it/2026-03-02.json: The file is larger than")
