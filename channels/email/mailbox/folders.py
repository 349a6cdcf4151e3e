"""Discovery and creation of the Sent folder."""

import re

from channels.email.mailbox.imap import ImapCommandError, ImapConnection

_SENT_FOLDER_PATTERN = re.compile(
    r"(inbox[./])?(sent( items| messages| mail)?|已发送(邮件)?|寄件備份|gesendet(e elemente|e objekte)?"
    r"|(éléments |messages )?envoyés|(elementos |itens )?enviados|posta inviata|verzonden( items)?)",
    re.I,
)


def is_sent_folder_name(name: str) -> bool:
    """Return whether the last component of `name` is a usual name of the Sent folder."""
    return bool(_SENT_FOLDER_PATTERN.fullmatch(name.rpartition("/")[2]))


async def find_sent_folder(imap: ImapConnection, *, create: bool) -> str | None:
    folders = [folder for folder in await imap.list_folders() if "\\noselect" not in folder.attributes]
    special_use_matches = [folder.name for folder in folders if "\\sent" in folder.attributes]
    name_matches = [folder.name for folder in folders if _SENT_FOLDER_PATTERN.fullmatch(folder.name)]
    if special_use_matches or name_matches:
        return (special_use_matches or name_matches)[0]
    for name in ("Sent", "INBOX.Sent") if create else ():  # the Courier and Cyrus servers nest all folders under INBOX
        try:
            await imap.create_folder(name)
        except ImapCommandError:
            continue
        return name
    return None
