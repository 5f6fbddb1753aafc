import pytest

from tests.support.evolving import Flawed


@pytest.fixture
def unit(admin):
    return Flawed(admin)
