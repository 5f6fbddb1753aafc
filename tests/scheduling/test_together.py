"""Several submissions or results in one commit."""

import random
from datetime import timedelta

from django.utils import timezone

from apps.core import access
from apps.gateway import topics
from apps.scheduling import queues
from apps.scheduling.models import Priority, Task
from tests.support.sockets import open_socket
from tests.support.tasks import COMPLEX, Attempt, Pool


def claim_all(agent):
    return [Attempt(agent, task) for task in agent.post("/tasks/claim", limit=100)["tasks"]]


def hand_in(agent, *given):
    return topics.perform_together("tasks.complete", access.authenticate(agent.key), list(given))


def done(attempt, **fields):
    return {"task_id": attempt["task_id"], "lease": attempt.lease, "result": "ok"} | fields


def test_each_ends_as_it_would_alone(admin, pool):
    agent = pool.agent(max_concurrent_tasks=9)
    for risk in ({}, {}, COMPLEX, {}, {}):
        pool.submit(risk=risk)
    plain, busy, complex_, lapsed, alone = claim_all(agent)
    busy.do("read_file", {"path": "/work/a"})
    waiting = busy.propose("delete_file", {"path": "/etc/a"})

    replies = hand_in(
        agent,
        *map(done, (plain, busy, complex_)),
        done(lapsed, lease="old"),
        done(plain),
        done(plain, task_id="unknown"),
    )

    statuses = [reply and reply["status"] for reply in replies]
    assert statuses == ["completed", "completed", "pending", None, None, None]
    assert alone.send("complete", result="ok").data.keys() == replies[0].keys()
    assert [e["kind"] for e in plain.events()] == [e["kind"] for e in alone.events()]
    assert admin.get(f"/approvals/{waiting['approval_id']}")["status"] == "cancelled"
    assert (pool.get(plain)["result"], pool.get(lapsed)["status"]) == ("ok", "running")
    assert admin.get(f"/trust/{agent.name}")["sample_size"] == 3


def test_another_agents_lease_is_no_use(pool):
    agent, other = pool.agent(max_concurrent_tasks=2), pool.agent()
    pool.submit(), pool.submit()
    attempts = claim_all(agent)
    assert hand_in(other, *map(done, attempts)) == [None, None]
    assert pool.get(attempts[0])["status"] == "running"


def test_more_tasks_need_no_more_reads(admin, pool, django_assert_max_num_queries):
    agent = pool.agent(max_concurrent_tasks=40)
    pool.submit()
    claim_all(agent)[0].send("complete")

    def reads(count):
        with django_assert_max_num_queries(1000) as made:
            admin.post("/tasks/batch", tasks=[pool.body() for _ in range(count)])
            assert all(hand_in(agent, *map(done, claim_all(agent))))
        return sum(q["sql"].startswith(("SELECT", "EXECUTE select")) for q in made)

    assert reads(30) == reads(3)


def test_a_position_is_the_place_in_the_order_of_claims(admin, pool, settings):
    chance, now = random.Random(3), timezone.now()
    for _ in range(12):
        same = pool.body(priority=chance.choice(Priority.values))
        made = admin.post("/tasks/batch", tasks=[same] * chance.randint(1, 3))["tasks"]
        waited = timedelta(seconds=settings.WISHUB_AGEING_SECONDS * (chance.randrange(8) / 2 + 0.2))
        Task.objects.filter(task_id__in=[t["task_id"] for t in made]).update(queued_at=now - waited)
    tasks = list(Task.objects.order_by("pk"))
    order = [task.pk for task in queues.heads([tasks[0].line], 100)]
    assert queues.positions(tasks) == [order.index(task.pk) + 1 for task in tasks]


def test_a_bad_request_in_a_burst_fails_alone(hub):
    pool = Pool(hub.admin)
    agent = pool.agent((), max_concurrent_tasks=50)
    with open_socket(hub.socket_url, hub.admin) as socket:
        bodies = [pool.body(task_id=f"{pool.type}-{number}") for number in range(30)]
        bodies[7] |= {"priority": "none"}
        bodies[20] |= {"task_id": bodies[0]["task_id"], "title": "Another"}
        replies = [*map(socket.reply_to, [socket.send("tasks.submit", **b) for b in bodies])]
    errors = {n: r["payload"]["status"] for n, r in enumerate(replies) if r["type"] == "error"}
    assert errors == {7: 400, 20: 409}
    attempts = claim_all(agent)
    assert len(attempts) == 28
    with open_socket(hub.socket_url, agent) as socket:
        given = [done(a, result=a["task_id"]) for a in attempts]
        given[5]["lease"] = "old"
        replies = [*map(socket.reply_to, [socket.send("tasks.complete", **g) for g in given])]
    assert replies.pop(5)["payload"]["code"] == "lease_lapsed"
    del attempts[5]
    assert [r["payload"]["task_id"] for r in replies] == [a["task_id"] for a in attempts]
    assert all(pool.get(a)["result"] == a["task_id"] for a in attempts)
