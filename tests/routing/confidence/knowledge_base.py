"""Test harness: a retriever with a real database, index and encoders."""

from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

from bot.corpus.repository import StoredCorpus
from bot.corpus.sync import sync_location
from bot.db.database import Database
from knowledge.query import SearchQuery, SearchScope
from knowledge.search.index import SearchIndex
from routing.retrieval import Retriever
from tests.bot.templates import upgrade_schema_from_dump

DATA_DIRECTORY = Path(__file__).parents[3] / "benchmarks/data"
CUSTOMER_SCOPE, TEAM_SCOPE = SearchScope("public"), SearchScope("team")


class KnowledgeBase:
    def __init__(self, home):
        self.home = home
        with patch("bot.db.database.upgrade_schema", upgrade_schema_from_dump):
            self.database = Database(home / "deskhand.db")
        self.corpus = StoredCorpus(self.database)
        self.calibration = None
        self.index = self.open_index()
        self.retriever = Retriever(self.index, lambda: self.calibration)

    def open_index(self):
        return SearchIndex(self.corpus, self.home / "index")

    def add_file(self, name, text, public=True):
        path = self.home / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        self.ingest_directory(path.parent, public)

    def ingest_directory(self, directory, public=True):
        sync_location(self.database, str(directory), public=public)

    def retrieve_sources(self, text, scope=CUSTOMER_SCOPE, **context):
        return self.retriever.retrieve_sources(SearchQuery(text, **context), scope)

    def get_answer_id(self, text, scope=CUSTOMER_SCOPE, **context):
        retrieval_result = self.retrieve_sources(text, scope, **context)
        return retrieval_result.hits[0].id if retrieval_result.is_answerable else None


@contextmanager
def open_knowledge_base(home, *directories):
    knowledge_base = KnowledgeBase(home)
    with closing(knowledge_base.database):
        for directory in directories:
            knowledge_base.ingest_directory(directory)
        yield knowledge_base
