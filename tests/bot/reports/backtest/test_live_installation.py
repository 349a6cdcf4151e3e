"""Tests for a backtest that runs while the service is running."""

import re

from bot.db.models.inbox import InboundEvent
from bot.learning.proposals import list_proposals, publish_proposal
from tests.bot.installation import UNANSWERABLE_QUESTION
from tests.bot.learning.test_learning_workflow import SAM, reply_to_handoff
from tests.bot.pipeline.test_tool_tasks import CANCEL_CALL, TOOLS_SOURCE
from tests.bot.reports.backtest import archives
from tests.bot.web.console.conftest import console  # noqa: F401 - a fixture
from tests.servers.interpretations import select_tool

DISCOUNT_ANSWER = "Scout and youth groups get 15% off."


async def run_backtest(installation, emails, *options, **environment):
    path = archives.write_archive(installation.home / "past.mbox", archives.build_mbox(emails))
    [result] = await installation.run_json_command(
        "backtest", path, "--json", *options, slack=False, email=False, **environment
    )
    return result


async def test_published_agent_reply_does_not_answer_source_thread(installation):
    await installation.start_service(slack=False)
    await reply_to_handoff(installation, UNANSWERABLE_QUESTION, DISCOUNT_ANSWER)
    publish_proposal(installation.database, SAM, list_proposals(installation.database)[0].id, "public")
    source_thread = [
        archives.build_raw_email("ada", "ada@example.org", UNANSWERABLE_QUESTION),
        *archives.build_exchange("ada", UNANSWERABLE_QUESTION, DISCOUNT_ANSWER)[1:],
    ]
    result = await run_backtest(installation, [*source_thread, *archives.build_exchange("bo", UNANSWERABLE_QUESTION)])
    assert (result["threads"], result["answered"], result["proposals"]) == (2, 1, 0)


async def test_backtest_runs_no_write_tool_and_sends_nothing(installation):
    (installation.home / "tools.py").write_text(TOOLS_SOURCE)
    await installation.start_service('[tools.all]\npython = "tools.py"\n', slack=False)
    installation.models.script_model("cheap", select_tool("cancel_booking"))
    installation.models.script_model("strong", CANCEL_CALL)
    result = await run_backtest(
        installation, archives.build_exchange("ada", "Cancel my booking 7"), "--yes", models=True
    )
    await installation.wait_until_idle()
    assert result["needs_approval"] == 1
    assert not (installation.home / "book.txt").exists()
    assert (installation.list_rows(InboundEvent), installation.list_emails_to("ada@example.org")) == ([], [])


async def test_backtest_candidates_are_reviewable_in_console(console, installation):  # noqa: F811
    await console.start_server()
    client = await console.create_authenticated_client()
    await run_backtest(installation, archives.build_exchange("ada", UNANSWERABLE_QUESTION, DISCOUNT_ANSWER))

    page = await client.read_page("/knowledge/proposals")
    assert DISCOUNT_ANSWER in page and "a backtest · asked 1 time" in page
    await client.submit_action(
        re.search(r"/knowledge/proposals/\d+/publish", page)[0],
        audience="public",
        question=UNANSWERABLE_QUESTION,
        answer=DISCOUNT_ANSWER,
    )
    assert DISCOUNT_ANSWER in await client.read_page("/knowledge/faq")

    page = await client.read_page("/knowledge/review")
    assert "From a backtest" in page and "An agent replied" in page
    await client.submit_action(re.search(r"/knowledge/review/\d+/label", page)[0], none="true")
    assert "Sample labelled: 1 public" in await client.read_page("/knowledge/review")
