"""A thousand tasks on eight workers, while workers and the server are killed."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta

import psutil
import pytest

from tests.support import crew, ledger
from tests.support.tasks import Pool

TASKS, WORKERS, CAPACITY, AGEING_SECONDS = 1000, 8, 2, 1
LOW = [f"task-{number}" for number in range(10)]
DEATHS = ["before the effect", "after the effect", "after the report"]


@contextmanager
def working(hub, agents, effects):
    # Every other worker asks for more than it may have, so that only the hub holds it back.
    workers = [f"{agent.key}:{CAPACITY + n % 2}" for n, agent in enumerate(agents)]
    with (hub.folder / "workers.log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, crew.__file__, effects, *workers],
            env=os.environ | {"WISHUB_URL": hub.url},
            stderr=log,
            start_new_session=True,
        )
    try:
        yield psutil.Process(process.pid)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def answer_from_the_file(admin, effects):
    """The operator, who is asked about calls that were never reported. Returns the answers."""
    answers = []
    for request in admin.get("/approvals?status=pending&kind=outcome")["items"]:
        happened = request["details"]["arguments"]["name"] in effects.read_text().split()
        reply = admin.answer(request["approval_id"], "approve" if happened else "reject")
        assert reply.status in (200, 409), reply.content  # A late report may settle it first.
        answers.append(happened)
    return answers


def kill(victim, hub, workers, chance):
    if victim == "worker":
        with suppress(psutil.NoSuchProcess):
            chance.choice(workers.children()).kill()
    elif victim == "server":
        hub.kill()
        hub.start()
    elif hub.production:
        hub.worker.kill()
        hub.worker = hub.spawn("worker")


@pytest.mark.timeout(420)
def test_1000_tasks_survive_the_killing_of_workers_and_server(make_hub):
    chance = random.Random(6)
    hub = make_hub(WISHUB_LEASE_SECONDS="3", WISHUB_AGEING_SECONDS=str(AGEING_SECONDS))
    hub.add_admin()
    hub.start()
    pool, effects = Pool(hub.admin), hub.folder / "effects"
    effects.touch()
    agents = [pool.agent(crew.definitions(), max_concurrent_tasks=CAPACITY) for _ in range(WORKERS)]
    names = [f"task-{number}" for number in range(TASKS)]
    # A kill from outside seldom lands in the instant around an effect, so some come from within.
    dies = dict(zip(chance.sample(names[: TASKS // 2], 12), DEATHS * 4, strict=True))
    tasks = [
        pool.body(
            task_id=name,
            task_data={"dies": dies.get(name)},
            priority="low" if name in LOW else chance.choice(["critical", "high", "medium"]),
            max_retries=20,
        )
        for name in names
    ]
    victims = ["worker"] * 16 + ["server"] * 2 + ["sweeper"]
    kills = sorted((chance.randrange(20, TASKS * 3 // 4), victim) for victim in victims)
    unfinished = "SELECT count(*) FROM scheduling_task WHERE finished_at IS NULL"

    answers = []
    hub.admin.post("/tasks/batch", tasks=tasks)
    with working(hub, agents, effects) as workers:
        while left := hub.sql(unfinished)[0][0]:
            while kills and TASKS - left >= kills[0][0]:
                kill(kills.pop(0)[1], hub, workers, chance)
            answers += answer_from_the_file(hub.admin, effects)
            time.sleep(0.25)

    events, done = ledger.read_events(hub), effects.read_text().split()
    assert ledger.not_ended_once(events, names) == []
    assert ledger.peak_loads(events) == {agent.name: CAPACITY for agent in agents}
    assert ledger.not_done_once(done, names) == []
    assert ledger.starved(events, LOW, 3 * AGEING_SECONDS) == []
    turns = list(ledger.first_turns(events))
    assert max(map(turns.index, LOW)) < TASKS * 3 // 4
    # The kills did hurt, and in every way.
    assert not kills
    assert sum(event.kind == "attempt_failed" for event in events) >= len(dies)
    assert set(answers) == {True, False}
    for log in hub.log, hub.folder / "workers.log":
        assert "Traceback" not in log.read_text(), log.read_text()

    # Each check notices a fault that is planted in these same records.
    end = next(event for event in events if event.kind == "completed")
    assert ledger.not_ended_once([*events, end], names) == [end.task]
    assert ledger.not_ended_once([e for e in events if e != end], names) == [end.task]
    assert ledger.not_done_once([*done, done[0]], names) == [done[0]]
    extra = replace(end, kind="started", task="one more")
    assert ledger.peak_loads([extra, *events])[end.agent] == CAPACITY + 1
    late = replace(extra, task=names[-1], at=events[-1].at + timedelta(minutes=1))
    kept_back = [e for e in events if e.task not in (LOW[0], names[-1]) or e.kind == "submitted"]
    overtaken = [*kept_back, late, replace(late, task=LOW[0])]
    assert ledger.starved(overtaken, LOW, 3 * AGEING_SECONDS) == [LOW[0]]
