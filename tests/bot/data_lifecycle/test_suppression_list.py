from contextlib import closing
from datetime import timedelta

from sqlmodel import select

from bot.config.settings import Settings
from bot.db.columns import get_current_time
from bot.db.database import Database
from bot.db.models.learning import HistoricalQuestion
from bot.learning.history import queue_for_review
from tests.bot.data_lifecycle.inspection import run_cli

QUESTION_FIELDS = {"subject": "", "audience": "public", "action": "handoff", "reply": "", "agent_reply": ""}


async def test_backtest_stores_no_question_from_before_its_requester_was_erased():
    await run_cli("forget", "zoe@example.org", "--yes")
    questions = [
        HistoricalQuestion(
            fingerprint=text,
            question=text,
            requester_id=requester_id,
            asked_at=get_current_time() + timedelta(days=days),
            candidates=(),
            **QUESTION_FIELDS,
        )
        for text, requester_id, days in (
            ("erased", "zoe@example.org", -1),
            ("later", "zoe@example.org", 1),
            ("unrelated", "bo@example.org", -1),
        )
    ]

    with closing(Database(Settings().database_location)) as database:
        queue_for_review(database, questions)

        with database.open_read_session() as session:
            assert set(session.exec(select(HistoricalQuestion.question))) == {"later", "unrelated"}
