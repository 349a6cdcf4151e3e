from datetime import timedelta

import pytest

from bot.config.settings import Settings
from bot.container import Container
from bot.data_lifecycle import retention
from bot.db.columns import get_current_time
from tests.bot.data_lifecycle.inspection import run_cli


@pytest.fixture
async def container():
    settings = Settings()
    settings.home.mkdir()
    settings.config_path.write_text("[retention]\nconversation_days = 30\n")
    container = Container(settings)
    for key in ("static:1", "user:1", "user:1"):
        await container.gateway.cache.put_completion(key, "response")
    yield container
    container.database.close()


async def get_entries(container):
    return [await container.gateway.cache.get_completion(key) for key in ("static:1", "user:1")]


async def test_erasure_without_matches_deletes_user_cache_entries(container):
    await run_cli("forget", "ada@example.org", "--yes")

    assert await get_entries(container) == ["response", None]


@pytest.mark.parametrize(("age_days", "expected"), [(29, ["response", "response"]), (31, ["response", None])])
async def test_retention_deletes_expired_user_entries(container, monkeypatch, age_days, expected):
    monkeypatch.setattr(retention, "get_current_time", lambda: get_current_time() + timedelta(age_days))

    await retention.RetentionJob(container, None, {}).delete_expired_rows()

    assert await get_entries(container) == expected
