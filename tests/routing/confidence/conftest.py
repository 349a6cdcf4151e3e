import pytest

from tests.routing.confidence.knowledge_base import open_knowledge_base


@pytest.fixture
def knowledge_base(tmp_path):
    with open_knowledge_base(tmp_path) as knowledge_base:
        yield knowledge_base
