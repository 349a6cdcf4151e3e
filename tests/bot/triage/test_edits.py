import pytest

from bot.db.models.triage import Triage
from tests.bot.installation import HOURS_QUESTION, wait_until

pytestmark = pytest.mark.usefixtures("short_triage_interval")


async def test_deleted_post_is_removed_from_summary(installation):
    await installation.start_service(email=False)
    slack = installation.slack
    thread = await slack.mention_bot(slack.member, slack.public, HOURS_QUESTION)
    await wait_until(lambda: any("opening hours" in row.summary for row in installation.list_rows(Triage)))

    await slack.delete_message(slack.public, thread)

    [triage] = await wait_until(lambda: [row for row in installation.list_rows(Triage) if "deleted" in row.summary])
    assert "opening hours" not in triage.summary
