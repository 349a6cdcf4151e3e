import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from pymap.parsing.message import AppendMessage

from tests.channels.email.builders import SUPPORT_ADDRESS, build_numbered_email, start_listener


def convert_to_released_format(inbox):
    for name, position in inbox.positions.items():
        fields = json.loads(position)
        inbox.positions[name] = json.dumps({key: fields[key] for key in fields.keys() - {"identity", "not_before"}})


@pytest.mark.parametrize("is_released_format", [False, True])
@pytest.mark.parametrize(
    ("old_path", "new_path", "new_address"),
    [
        ("", "/Inbox", SUPPORT_ADDRESS),
        ("/inbox", "", SUPPORT_ADDRESS.upper()),
        ("", "/INBOX/", "help@example.com"),
    ],
)
async def test_respelled_settings_skip_no_email(mailbox, inbox, is_released_format, old_path, new_path, new_address):
    account = mailbox.account
    await mailbox.deliver_email(build_numbered_email(0))
    async with start_listener(replace(account, imap_url=account.imap_url + old_path), inbox):
        pass
    if is_released_format:
        convert_to_released_format(inbox)
    await mailbox.deliver_email(build_numbered_email(1))
    async with start_listener(replace(account, imap_url=account.imap_url + new_path, address=new_address), inbox):
        await inbox.wait_for_text("Question 1")
    await mailbox.deliver_email(build_numbered_email(2))
    async with start_listener(replace(account, imap_url=account.imap_url + old_path), inbox):
        await inbox.wait_for_text("Question 2")
    assert inbox.texts == ["Question 1", "Question 2"]


async def test_other_route_to_same_mailbox_skips_no_email(mailbox, proxy, inbox):
    await mailbox.deliver_email(build_numbered_email(0))
    async with start_listener(mailbox.account, inbox):
        pass
    await mailbox.deliver_email(build_numbered_email(1, Received="by mx.example.com; Mon, 4 May 2020 10:00:00 +0000"))
    async with start_listener(proxy.account, inbox):
        await inbox.wait_for_text("Question 1")
    assert inbox.texts == ["Question 1"]


async def test_other_folder_with_same_uidvalidity_is_read_since_first_start(mailbox, inbox, caplog):
    await mailbox.folders.add_mailbox("Support")
    folder = await mailbox.folders.get_mailbox("Support")
    await folder.append(AppendMessage(build_numbered_email(0), datetime.now(UTC) - timedelta(hours=1), frozenset()))
    for number in (1, 2):
        await mailbox.deliver_email(build_numbered_email(number))
    async with start_listener(mailbox.account, inbox):
        pass
    name = f"email:{SUPPORT_ADDRESS}:INBOX"
    inbox.positions[name] = json.dumps(json.loads(inbox.positions[name]) | {"validity": folder.uid_validity})
    await mailbox.deliver_email(build_numbered_email(3), "Support")
    async with start_listener(replace(mailbox.account, imap_url=f"{mailbox.account.imap_url}/Support"), inbox):
        await inbox.wait_for_text("Question 3")
    assert inbox.texts == ["Question 3"]
    assert "from folder INBOX" in caplog.text
