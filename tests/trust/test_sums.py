import random
import uuid

import pytest

from apps.core import db
from apps.trust import selectors, services, sums
from apps.trust.models import Standing
from tests.support.clock import later


@pytest.fixture
def end(admin, agent):
    agent.start_run().finish()
    owner_id = Standing.objects.get().owner_id

    def end(run_id=None, kind="general", **facts):
        calls = {"tools": [], "prompts": 0, "routine_prompts": 0}
        run = {"run_id": run_id or uuid.uuid4(), "title": "", "finished_well": True} | facts
        run["calls"] = calls | {"approved": [], "rejected_tools": []}
        with db.atomic():
            services.record_outcome(agent.name, owner_id, kind, again=bool(run_id), **run)
        return run["run_id"]

    return end


def test_the_kept_sums_are_those_of_the_window(end):
    chance, ended = random.Random(5), []
    for _ in range(60):
        decided = chance.randrange(4)
        facts = {"decided": decided, "approved_unedited": chance.randint(0, decided)}
        facts |= {"finished_well": chance.random() < 0.8}
        facts |= {"coverage": chance.choice([None] * 9 + [chance.uniform(0, 100)])}
        ended.append(
            end(chance.choice(ended) if ended and chance.random() < 0.1 else None, **facts)
        )
        standing = Standing.objects.get()
        assert vars(sums.recent(standing)) == pytest.approx(vars(selectors.evidence(standing)))


def test_the_window_is_summed_again_after_a_minute(end):
    end()
    with later(seconds=61):
        assert sums.recent(Standing.objects.get()) is None


def test_among_many_runs_only_a_bad_one_adds_a_reading(end):
    for _ in range(100):
        end()
    readings = Standing.objects.get().readings
    before = readings.count()
    end()
    assert readings.count() == before
    end(finished_well=False)
    assert readings.count() == before + 1


def test_a_run_that_moves_takes_no_second_standings_lock(end):
    run_id, _other = end(), end(kind="other")
    before = Standing.objects.filter(task_type="general").values().get()
    end(run_id, kind="other")
    assert Standing.objects.filter(task_type="general").values().get() == before
