import pytest

from tests.workflows.flows import Flows


@pytest.fixture
def flows(admin):
    return Flows(admin)
