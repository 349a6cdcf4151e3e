from contextlib import AsyncExitStack, closing
from functools import cache

import pytest

from bot.cli.demo.runner import HELP_CENTRE_DIRECTORY
from bot.config.settings import Settings
from bot.container import Container
from bot.corpus.repository import StoredCorpus
from bot.corpus.sync import sync_location
from bot.db.database import Database
from knowledge.search.index import SearchIndex
from routing.request import Caller, Request
from tests.fakes.model import use_in_memory_model
from tests.servers.verification import approve_drafts

SKIP_QUALIFICATION = '[models]\nqualification = "skip"'


class RouterHarness:
    """The real router on the demo's help centre, with scripted chat models."""

    def __init__(self, directory, models, exit_stack, get_home_template):
        self.directory, self.models, self.container = directory, models, None
        self._exit_stack = exit_stack
        self._get_home_template = get_home_template

    async def start_router(self, config=SKIP_QUALIFICATION, *, tiers=("cheap", "strong"), files=None, **options):
        """Start or restart the router. On the first start, `files` maps file names to additional public knowledge."""
        names = {f"{tier}_model": tier for tier in tiers}
        settings = Settings(database_url=None, **names, **{f"{name}_url": self.models.url for name in names})
        if not settings.home.exists():
            self._get_home_template(*(files or {}).items()).copy(settings.home)
        settings.config_path.write_text(config)
        self.container = await self._exit_stack.enter_async_context(Container(settings, **options))

    async def route_message(self, text, **fields):
        return await self.container.router.route_request(Request(text, Caller("customer", "public"), **fields))

    def list_calls(self):
        """Return each request's model and schema, in order."""
        return [
            f"{request['model']} {request.get('response_format', {}).get('json_schema', {}).get('name', 'task')}"
            for request in self.models.requests
        ]


@pytest.fixture(scope="session")
def get_home_template(tmp_path_factory):
    @cache
    def build_template(*files):
        """Build a home directory with the help centre and `files`, which are (name, text) pairs, already indexed."""
        home = tmp_path_factory.mktemp("router-template")
        with closing(Database(home / "deskhand.db")) as database:
            sync_location(database, str(HELP_CENTRE_DIRECTORY), public=True)
            for name, text in files:
                (home / name).write_text(text)
                sync_location(database, str(home / name), public=True)
            SearchIndex(StoredCorpus(database), home / "index").build_index()
        return home

    return build_template


@pytest.fixture
async def harness(tmp_path, get_home_template):
    async with AsyncExitStack() as exit_stack:
        models = exit_stack.enter_context(use_in_memory_model())
        models.script_schema("Verification", approve_drafts)
        yield RouterHarness(tmp_path, models, exit_stack, get_home_template)
