import json
from contextlib import closing

import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from bot.config.settings import load_settings
from bot.corpus.calibrations import CalibrationStore
from bot.db.database import Database
from bot.errors import UserError
from bot.learning.evaluation.metrics import compute_reach

FAQ_CSV = """id,question,answer
hours,When are you open?,From nine to five on weekdays.
pay,Which payment methods do you accept?,Visa and PayPal.
"""
LABELLED_QUESTIONS = [
    {"id": "a", "text": "When are you open?", "expect": ["hours"]},
    {"id": "b", "text": "Which payment methods do you accept?", "expect": ["pay"]},
    {"id": "c", "text": "Do you sell hats?", "expect": []},
]


def run_cli(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def ingest_faq(tmp_path):
    def ingest_faq(csv_text):
        (tmp_path / "faq.csv").write_text(csv_text)
        run_cli("ingest", tmp_path / "faq.csv", "--public")

    return ingest_faq


@pytest.fixture
def write_labels(tmp_path):
    def write_labels(lines=LABELLED_QUESTIONS):
        (tmp_path / "labelled.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return tmp_path / "labelled.jsonl"

    return write_labels


def test_eval_reports_metrics_and_regressions(ingest_faq, write_labels):
    ingest_faq(FAQ_CSV)
    first_metrics = json.loads(run_cli("eval", write_labels(), "--json").stdout)
    expected = {"hit@1": 100, "resolved": 100, "wrong": 0, "answers": 2, "cost_usd": 0, "previous": None, "worse": []}
    assert {name: first_metrics[name] for name in expected} == expected

    ingest_faq(FAQ_CSV.replace("hours,", "times,"))
    result = run_cli("eval", write_labels(), "--json")
    second_metrics = json.loads(result.stdout)
    assert (second_metrics["wrong"], second_metrics["previous"]["wrong"]) == (50, 0)
    assert second_metrics["worse"] == [{"id": "a", "was": "right", "now": "wrong answer"}]
    assert "has the id hours" in result.stderr
    assert "Questions that got worse: none" in run_cli("eval", write_labels()).stdout


def test_small_calibration_is_uncertified_and_reloaded(ingest_faq, write_labels):
    ingest_faq(FAQ_CSV)
    with closing(Database(load_settings().database_location)) as database:
        get_calibration = CalibrationStore(database)
        assert get_calibration() is None
        assert "Uncertified" in run_cli("calibrate", write_labels()).stdout
        assert len(get_calibration().trials) == 3
        assert get_calibration() is get_calibration()
        run_cli("calibrate", write_labels(LABELLED_QUESTIONS[:2]))
        assert len(get_calibration().trials) == 2


def test_enough_correct_answers_certify_calibration(ingest_faq, write_labels):
    phrasings = [f"When is branch {number} open?" for number in range(45)]
    ingest_faq(FAQ_CSV + "".join(f"hours,{text},From nine to five on weekdays.\n" for text in phrasings))
    lines = [{"id": text, "text": text, "expect": ["hours"]} for text in phrasings]
    assert "Certified" in run_cli("calibrate", write_labels(lines)).stdout


def test_eval_warns_of_stale_calibration_and_overlap(ingest_faq, write_labels):
    ingest_faq(FAQ_CSV)
    run_cli("calibrate", write_labels())
    warnings = run_cli("eval", write_labels()).stderr
    assert "were used to calibrate" in warnings
    assert "has changed" not in warnings
    ingest_faq(FAQ_CSV + "hats,Do you sell hats?,Yes.\n")
    assert "knowledge has changed" in run_cli("eval", write_labels()).stderr


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "is empty"),
        ([{"id": "a", "text": "Hi"}], 'question a has no "expect"'),
        ([{"id": "a", "text": "Open?", "expect": ["huors"]}], "has the id huors"),
        (LABELLED_QUESTIONS[2:], "has an answer"),
    ],
)
def test_calibrate_rejects_unusable_labels(ingest_faq, write_labels, lines, message):
    ingest_faq(FAQ_CSV)
    with pytest.raises(UserError, match=message):
        run_cli("calibrate", write_labels(lines))


def test_calibrate_without_knowledge_fails(write_labels):
    with pytest.raises(UserError, match="deskhand ingest"):
        run_cli("calibrate", write_labels())


def test_reach_threshold_does_not_split_ties():
    assert compute_reach([(0.9, True), (0.8, True), (0.8, False), (0.1, True)], 0.05) == 1
    assert compute_reach([(0.9, True), (0.8, True), (0.8, False), (0.1, True)], 0.25) == 3
