import pytest

from apps.scheduling.services import clock
from tests.support.clock import later
from tests.support.tasks import Pool


@pytest.fixture
def pool(admin):
    return Pool(admin)


@pytest.fixture
def wait():
    """Lets time pass, for the rest of the test, and runs the sweeps."""
    moves = []

    def wait(seconds):
        moves.append(later(seconds=seconds))
        moves[-1].start()
        clock.lapse_leases()
        clock.end_what_is_due()

    yield wait
    for move in reversed(moves):
        move.stop()
