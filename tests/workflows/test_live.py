"""With real processes and threads."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from django.db import connection
from kombu.exceptions import OperationalError as BrokerError

from apps.executions import services as executions
from apps.workflows.models import Workflow
from apps.workflows.services import advancing
from tests.support.api import eventually
from tests.workflows.flows import Flows


def test_it_carries_on_after_the_hub_is_killed(own_hub):
    flows = Flows(own_hub.admin)
    add = flows.unit("return {'n': inputs['n'] + 1}")
    flow = flows.submit(
        {"step_id": "one", "skill_id": add, "inputs": {"n": 0}},
        flows.task("left", n="{{one.n}}"),
        flows.task("right", n="{{one.n}}"),
        {"step_id": "last", "skill_id": add, "inputs": {"n": "{{left}}"}, "depends_on": ["right"]},
    )
    first, second = flows.claim(wait=30), flows.claim(wait=30)
    first.send("complete", result=10)
    eventually(lambda: len(flow.get()["checkpoints"]) == 2)
    assert second.send("complete", result=10).data
    for process in filter(None, [own_hub.worker, own_hub.server]):
        process.kill()
        process.wait()
    own_hub.worker = None
    own_hub.start()

    ended = own_hub.admin.get(f"{flow.path}?wait=60")
    assert ended["results"] == {"one": {"n": 1}, "left": 10, "right": 10, "last": {"n": 11}}
    assert [task["attempts"] for task in own_hub.admin.get("/tasks")["items"]] == [1, 1]
    succeeded = "SELECT count(*) FROM executions_execution WHERE status = 'succeeded'"
    assert own_hub.sql(succeeded) == [(2,)]
    waited = flows.body({"step_id": "u", "skill_id": add, "inputs": {"n": 1}})
    assert own_hub.admin.post("/workflows?wait=30", **waited)["results"] == {"u": {"n": 2}}
    assert "Traceback" not in own_hub.log.read_text()


@pytest.mark.django_db(transaction=True)
def test_advancing_from_many_threads_starts_each_step_once(admin, flows, monkeypatch):
    queued = []
    monkeypatch.setattr(advancing.advance_in_background, "delay", queued.append)
    # The sandbox's own threads would keep the test database open.
    monkeypatch.setattr(executions, "_queue", lambda work: executions._run_here(work).pk)
    call = {"step_id": "u", "skill_id": flows.unit("return inputs"), "depends_on": ["a"]}
    flow = flows.submit(flows.task("a"), call, *(flows.task(name, "a") for name in "bcd"))
    pk = Workflow.objects.get().pk
    flows.claim().send("complete")
    assert queued == [str(pk)]

    def advance(_turn):
        try:
            advancing.advance(pk, call_units=True)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(advance, range(6)))
    eventually(lambda: len(flow.advanced()["checkpoints"]) == 2)
    assert (flow.having("running"), admin.get("/tasks")["total"]) == ("bcd", 4)
    assert admin.get("/executions")["total"] == 1


@pytest.mark.django_db(transaction=True)
def test_units_are_called_while_the_broker_is_down(flows, monkeypatch):
    monkeypatch.setattr(executions, "_queue", lambda work: executions._run_here(work).pk)
    with mock.patch.object(advancing.advance_in_background, "delay", side_effect=BrokerError):
        flow = flows.submit({"step_id": "u", "skill_id": flows.unit("return 7")})
        while own := [t for t in threading.enumerate() if t.name == "wishub-workflow"]:
            own[0].join()
    assert flow.get()["results"] == {"u": 7}
