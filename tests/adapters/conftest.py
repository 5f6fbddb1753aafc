import os

import pytest

from tests.adapters.frameworks import FRAMEWORKS
from tests.adapters.shop import Shop
from tests.client.conftest import desk, later, nowhere  # noqa: F401
from wishub.client import Hub
from wishub.client._adapters.settings import default_core


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return FRAMEWORKS[request.param]


@pytest.fixture
def client(desk):  # noqa: F811
    with Hub(desk.url, desk.key) as client:
        yield client


@pytest.fixture
def environment(desk, monkeypatch):  # noqa: F811
    """For an agent that is given no hub."""
    for name, value in desk.environment.items():
        monkeypatch.setenv(name, value)
    yield
    default_core().close()


@pytest.fixture
def shop():
    return Shop()
