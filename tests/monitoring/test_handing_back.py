"""Work that outlasts a stopping worker. The generation's case is in test_live."""

import pytest

from apps.core import draining
from apps.evolution.models import Evolution
from apps.evolution.services import work as evolving
from apps.verification import work as reviewing
from apps.verification.models import Review
from tests.support.evolving import Flawed
from tests.support.reviewing import coded

pytestmark = pytest.mark.once


def run_out_of_time(*arguments):
    (hand_back,) = draining.unfinished()
    hand_back()


def test_a_review_keeps_its_tries(agent, monkeypatch):
    monkeypatch.setattr(reviewing, "_PATIENCE_SECONDS", 0)
    agent.post("/wisunits", **coded())
    monkeypatch.setattr(reviewing, "_work", run_out_of_time)
    reviewing.carry_out(Review.objects.get(status="pending").pk)
    assert Review.objects.values_list("status", "tries", "held_until").get() == ("pending", 0, None)


def test_an_evolution_is_due_again(admin, monkeypatch):
    Flawed(admin).trigger()
    Evolution.objects.update(is_measured=False)
    monkeypatch.setattr(evolving, "_work", run_out_of_time)
    evolving.advance(evolving.due().get().pk)
    assert evolving.due().count() == 1
