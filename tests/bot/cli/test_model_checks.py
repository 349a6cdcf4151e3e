import asyncio
from contextlib import closing
from datetime import date

import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from bot.cli.setup.model_checks import check_deprecation, check_models
from bot.config.settings import Settings
from bot.container import Container
from routing.models.chat import ModelSpec
from tests.routing.qualification.test_qualification import respond_correctly, respond_to_suite, verify_correctly
from tests.servers.interpretations import build_interpretation, select_source
from tests.servers.models import build_completion, pass_model_checks, run_model_server

SKIP_QUALIFICATION = '[models]\nqualification = "skip"'


def reject_tool_results(request):
    return 400 if request["messages"][-1]["role"] == "tool" else pass_model_checks(request)


def write_config(text):
    path = Settings().config_path
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


async def run_checks(tier, name, response):
    write_config(SKIP_QUALIFICATION)
    async with run_model_server() as models:
        models.script_model(name, response)
        container = Container(Settings(**{f"{tier}_model": name, f"{tier}_model_url": models.url}))
        with closing(container.database):
            return [result async for result in check_models(container) if result.subject.lower().startswith(tier)]


@pytest.mark.parametrize(
    ("tier", "response", "expected"),
    [
        ("strong", pass_model_checks, [True, True, True, True]),
        ("strong", build_completion("OK"), [True, False, False, True]),
        ("strong", reject_tool_results, [True, True, False, True]),
        ("cheap", reject_tool_results, [True, True, True, True]),
        ("cheap", 401, [False]),
    ],
)
async def test_check_probes_completion_structured_output_and_tools(tier, response, expected):
    assert [result.ok for result in await run_checks(tier, "local", response)] == expected


@pytest.mark.parametrize(
    ("config", "respond_to_case", "expected_exit_code", "expected_line"),
    [
        ("", respond_correctly, 0, "ok    Cheap model: local passed qualification"),
        ("", lambda case: build_interpretation(select_source(1)), 1, "FAIL  Cheap model: local failed qualification"),
        (SKIP_QUALIFICATION, None, 0, "ok    Cheap model: local is trusted untested"),
    ],
    ids=["pass", "fail", "skip"],
)
async def test_check_reports_qualification(tmp_path, config, respond_to_case, expected_exit_code, expected_line):
    write_config(config)
    (tmp_path / "faq.csv").write_text("question,answer\nWhen are you open?,On weekdays.\n")
    CliRunner().invoke(app, ["ingest", "faq.csv"], catch_exceptions=False)
    async with run_model_server() as models:
        models.script_model("local", pass_model_checks)
        models.script_schema("Interpretation", respond_to_suite(respond_to_case, None))
        models.script_schema("Verification", verify_correctly)
        runner = CliRunner(env={"DESKHAND_CHEAP_MODEL": "local", "DESKHAND_CHEAP_MODEL_URL": models.url})

        result = await asyncio.to_thread(runner.invoke, app, ["check"], catch_exceptions=False)

    assert expected_line in result.stdout
    assert result.exit_code == result.stdout.count("FAIL") == expected_exit_code
    assert bool(models.get_schema_requests("Interpretation")) == (config != SKIP_QUALIFICATION)


async def test_check_reports_deprecation_date_of_unavailable_model():
    deprecation, response = await run_checks("cheap", "gpt-4o-mini", 404)

    assert "2027-01-14" in deprecation.detail
    assert not response.ok


@pytest.mark.parametrize(("today", "expected"), [(date(2027, 1, 13), True), (date(2027, 1, 14), False)])
def test_deprecation_check_fails_from_deprecation_date(today, expected):
    assert check_deprecation(ModelSpec("old"), date(2027, 1, 14), today)[0] is expected
