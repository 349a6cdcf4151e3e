import pytest

from bot.config.settings import Settings
from bot.corpus.repository import StoredCorpus
from bot.db.database import Database


@pytest.fixture
def database(tmp_path):
    database = Database(Settings().database_location)
    yield database
    database.close()


@pytest.fixture
def corpus(database):
    return StoredCorpus(database)


@pytest.fixture
def stored_audiences(corpus):
    """A function that maps each stored text to its audience, and asserts that no text is stored twice."""

    def get_audiences():
        source_metadata = corpus.list_source_metadata()
        sources = corpus.get_sources([metadata.key for metadata in source_metadata])
        audiences = {sources[metadata.key].passages[0].text: metadata.audience for metadata in source_metadata}
        assert len(audiences) == len(source_metadata)
        return audiences

    return get_audiences


@pytest.fixture
def docs_directory(tmp_path):
    (tmp_path / "docs" / "inner").mkdir(parents=True)
    (tmp_path / "docs" / "index.md").write_text("outer")
    (tmp_path / "docs" / "inner" / "index.md").write_text("inner")
    return tmp_path / "docs"
