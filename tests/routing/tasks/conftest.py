import pytest

from tests.servers.tasks import open_shop_session


@pytest.fixture(autouse=True)
def shop_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DESKHAND_HOME", str(tmp_path))
    monkeypatch.delenv("SHOP_DB", raising=False)


@pytest.fixture
async def shop(shop_home):
    async with open_shop_session() as chat:
        yield chat
