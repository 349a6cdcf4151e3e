from contextlib import closing

import pytest

from bot.config.settings import Settings
from bot.db.database import Database


@pytest.fixture
def database(tmp_path):
    with closing(Database(Settings().database_location)) as database:
        yield database
