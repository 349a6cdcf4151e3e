"""Which comments on a colleague's forward let the bot write to the forwarded author."""

import pytest

from bot.conversations.forwards import is_plain_comment
from channels.messages import Person

COLLEAGUE = Person(id="pat@example.com", name="Pat Lund")
PLAIN_COMMENTS = [
    "",
    "Can you take this one?",
    "Thanks!",
    "See below.",
    "Please handle. Thanks, Pat",
    "Hi team,\nCould you please get back to her?\nBest regards,\nPat Lund\nSales Manager\n+44 20 7946 0000",
    "Pat Lund\nSales Manager",
    "One for you - thanks",
    "Könnt ihr das bitte übernehmen? Danke",
    "Pouvez-vous lui répondre ? Merci",
    "¿Puedes encargarte de esto?",
]
OTHER_COMMENTS = [
    "Is this phishing? I have not replied.",
    "Do NOT reply to them.",
    "Don't answer",
    "Reply to me",
    "Can you take this? Her lawyer called.",
    "Please handle, but do not reply",
    "All sorted, thanks",
    "Thanks,\nPossible Scam",
    "Please handle.\nPat\nPS: she is suing us",
    "Please handle.\nPat\nDO NOT REPLY",
    "Nicht antworten",
    "请勿回复",
    "⚠️",
    "???",
]


@pytest.mark.parametrize("comment", PLAIN_COMMENTS)
def test_delegation_or_courtesy_is_plain(comment):
    assert is_plain_comment(comment, COLLEAGUE)


@pytest.mark.parametrize("comment", OTHER_COMMENTS)
def test_comment_with_other_content_is_not_plain(comment):
    assert not is_plain_comment(comment, COLLEAGUE)
