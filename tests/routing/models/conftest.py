import pytest

from tests.servers.models import run_model_server


@pytest.fixture
async def models():
    async with run_model_server() as server:
        yield server
