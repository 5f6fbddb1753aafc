"""Workers against a live hub. What needs the hub to be killed is in tests/system/test_tasks.py."""

import asyncio
import json
import queue
import signal
import sys
import threading
from pathlib import Path

import pytest

from tests.support.api import eventually
from tests.support.tasks import COMPLEX, CRITICAL
from wishub.client import (
    AsyncHub,
    BadKey,
    Checkpoint,
    GiveUp,
    Hub,
    HubError,
    LeaseLost,
    RunEnded,
    TaskFailed,
)
from wishub.client._errors import Transient
from wishub.client._socket import Socket

SAFE = {"destructive": False, "open_world": False}
EXAMPLE = Path(__file__).parents[2] / "examples" / "worker.py"


@pytest.fixture
def notes(client, desk):
    """A list, with tools that add to it and take away."""

    class Notes(list):
        pass

    def take_back(result, text):
        return {"tool": "remove", "arguments": {"text": text}}

    def add(text: str) -> str:
        made.append(text)
        return f"Added {text}."

    def remove(text: str) -> None:
        made.remove(text)

    def check_notes() -> dict:
        return {"passed": "bad" not in made}

    made = Notes()
    made.add = client.tool(add, undo=take_back, **SAFE)
    made.check = client.tool(check_notes, read_only=True, open_world=False)
    client.tool(remove, **SAFE)
    client.announce()
    desk.verify()
    return made


@pytest.mark.parametrize("client", ["socket", "rest"], indirect=True)
def test_a_task_is_done_by_the_protocol(client, desk, notes, serve):
    def work(task):
        task.phase("plan")
        task.options([{"name": "One", "pros": "Short"}, {"name": "Two"}], chosen="One")
        steps = task.confirm_plan(["Add two notes"], estimated_cost=0.5, risks=["None"])
        notes.add(task.data["text"])
        task.checkpoint("One is there", {"count": 1})
        notes.add("bad")
        passed = notes.check()["passed"]
        task.evidence("A bad note", action=notes.check, passed=passed)
        passed = notes.check()["passed"]
        task.evidence("No bad note", action=task.last_action(), passed=passed)
        task.critique("It is only one note.")
        told = {message.kind: str(message) for message in task.take_messages()}
        return {"steps": steps, "band": task.band, "score": task.score, "told": told}

    serve(client.worker(work))
    task = desk.submit({"text": "good"}, risk=CRITICAL)
    desk.decide(desk.pending("plan"), "modify", arguments={"steps": ["Add one note"]})
    task = desk.ended(task)

    assert (task["status"], task["evidence"]["level"], notes) == ("completed", 4, ["good"])
    told = task["result"].pop("told")
    assert task["result"] == {"steps": ["Add one note"], "band": "critical", "score": 9}
    assert "Add one note" in told["plan"]
    assert "One is there" in told["backtrack"]
    assert {"phase", "options", "critique", "checkpoint"} <= {e["kind"] for e in desk.events()}


def test_a_retry_gets_the_checkpoint_and_repeats_no_write(client, desk, notes, serve):
    def work(task):
        said = notes.add("once")
        if task.attempt == 1:
            task.checkpoint("Halfway", {"at": Path("/a")})
            raise OSError("The disk is full")
        assert task.last_checkpoint == Checkpoint("Halfway", {"at": "/a"})
        task.evidence(action=notes.add)
        return [said, task.last_error]

    serve(client.worker(work))
    task = desk.ended(desk.submit(risk=COMPLEX))

    assert (task["result"], notes) == (["Added once.", "OSError: The disk is full"], ["once"])


def test_what_no_retry_could_mend_fails_at_once(client, desk, serve):
    delete = client.tool(lambda: None, name="delete")

    def work(task):
        if task.data["do"] == "give up":
            raise GiveUp("No such customer.")
        return {"object": object, "deep": lambda: json.loads("[" * 70 + "]" * 70), "ask": delete}[
            task.data["do"]
        ]()

    serve(client.worker(work))
    tasks = [desk.submit({"do": what}) for what in ("give up", "object", "deep", "ask")]
    desk.decide(desk.pending(), "reject", comment="Keep it")
    tasks = [desk.ended(task) for task in tasks]

    assert {(task["status"], task["attempts"]) for task in tasks} == {("failed", 1)}
    gave_up, no_json, too_deep, rejected = (task["error"] for task in tasks)
    assert gave_up == "No such customer."
    assert "cannot be sent as JSON" in no_json
    assert too_deep.startswith("The result was refused. The request is nested deeper")
    assert "Keep it" in rejected


def test_a_cancellation_reaches_a_sync_function_and_a_rollback_is_served(
    client, desk, notes, serve
):
    seen = queue.Queue()

    def work(task):
        notes.add("first")
        seen.put(task.cancelled)
        for call in (lambda: task.sleep(60), task.check, lambda: notes.add("second")):
            with pytest.raises(RunEnded, match="Not wanted") as raised:
                call()
            seen.put((task.cancelled, raised.value.status))
        return "Too late"

    serve(client.worker(work))
    task = desk.submit()
    assert seen.get(timeout=30) is False
    desk.control("rollback", message="Not wanted")

    assert [seen.get(timeout=8) for _ in range(3)] == [(True, "stopped")] * 3
    eventually(lambda: not notes)
    assert (desk.ended(task)["status"], desk.ended(task)["result"]) == ("cancelled", None)


@pytest.mark.parametrize("happened", [True, False])
def test_a_tool_cut_short_is_for_a_person_to_settle(client, desk, serve, happened):
    calls = []

    async def send(to: str) -> str:
        calls.append(to)
        if len(calls) == 1:
            await asyncio.sleep(60)
        return "Sent."

    send = client.tool(send, **SAFE)
    client.announce()
    desk.verify()

    async def work(task):
        return [await send("a")]

    first = serve(client.worker(work, grace_seconds=0))
    task = desk.submit(max_retries=0)
    eventually(lambda: calls)
    first.stop()
    serve(client.worker(work))
    desk.decide(desk.pending("outcome"), "approve" if happened else "reject")

    assert desk.ended(task)["result"] == ([None] if happened else ["Sent."])
    assert len(calls) == (1 if happened else 2)


def test_an_attempt_that_lost_its_lease_can_do_nothing_more(hub, client, desk, notes, serve):
    errors, go_on = queue.Queue(), threading.Event()
    desk.change(max_concurrent_tasks=2)

    def work(task):
        if task.attempt == 2:
            go_on.set()
            return errors.get(timeout=30)
        go_on.wait(30)
        try:
            notes.add("late")
        except LeaseLost as error:
            errors.put([error.code, task.cancelled])
        return "From the first attempt"

    serve(client.worker(work))
    task = desk.submit()
    eventually(desk.runs)
    hub.sql(f"UPDATE runs_run SET lease_until = created_at WHERE task_id = '{task['task_id']}'")

    assert (desk.ended(task)["result"], notes) == (["lease_lapsed", True], [])


def test_a_lost_reply_to_a_claim_or_a_result_costs_nothing(client, desk, serve, monkeypatch):
    real, to_lose = Socket.request, {"tasks.claim", "tasks.complete"}

    async def lossy(self, topic, payload):
        reply = await real(self, topic, payload)
        if topic in to_lose and reply.get("tasks") != []:
            to_lose.remove(topic)
            raise Transient("the connection was lost")
        return reply

    monkeypatch.setattr(Socket, "request", lossy)
    serve(client.worker(lambda task: task.attempt))

    assert desk.ended(desk.submit(max_retries=0))["result"] == 1
    eventually(lambda: not to_lose)


def test_a_result_waits_while_a_person_has_control(client, desk, notes, serve):
    go_on = threading.Event()
    serve(client.worker(lambda task: go_on.wait(30)))
    task = desk.submit()
    desk.control("take_over")
    go_on.set()
    desk.control("call", tool="add", arguments={"text": "by hand"})
    eventually(lambda: notes)
    desk.control("hand_back")

    assert (desk.ended(task)["result"], notes) == (True, ["by hand"])


@pytest.mark.anyio
async def test_an_async_hub_works_submits_and_cancels(desk, hub):
    desk.change(max_concurrent_tasks=4)
    at_work, peaks, cancelled = set(), [], asyncio.Event()
    async with AsyncHub(desk.url, desk.key) as agent, AsyncHub(desk.url, hub.admin.key) as person:

        @agent.worker(concurrency=2)
        async def work(task):
            at_work.add(task.task_id)
            peaks.append(len(at_work))
            try:
                await task.step("Wait")
                await asyncio.sleep(task.data["seconds"])
            except asyncio.CancelledError:
                cancelled.set()
                raise
            finally:
                at_work.remove(task.task_id)
            return task.data["seconds"]

        short = {"agent_type": desk.type, "task_data": {"seconds": 0.1}}
        tasks = await person.submit_tasks([short] * 5)
        serving = asyncio.create_task(work.serve(signals=False))
        ended = [await person.wait_for_task(task["task_id"]) for task in tasks]
        assert ([task["result"] for task in ended], max(peaks)) == ([0.1] * 5, 2)
        assert await person.invoke(desk.agent_id, {"seconds": 0}) == 0

        async def start_a_long_one():
            task = await person.submit_task(desk.type, {"seconds": 60})
            await asyncio.to_thread(eventually, lambda: task["task_id"] in at_work)
            return task["task_id"]

        await person.cancel_task(await start_a_long_one(), "Not wanted")
        await asyncio.wait_for(cancelled.wait(), 8)

        task_id = await start_a_long_one()
        serving.cancel()
        with pytest.raises(asyncio.CancelledError):
            await serving
        assert ((await person.get_task(task_id))["status"], at_work) == ("queued", set())


@pytest.mark.parametrize("client", ["rest"], indirect=True)
def test_submitting_and_its_refusals(hub, client, desk, serve):
    def work(task):
        raise GiveUp("Not today.")

    with Hub(desk.url, hub.admin.key) as person:
        task_id = person.submit_task(desk.type, {}, task_id=f"{desk.type} #1?")["task_id"]
        with pytest.raises(TimeoutError, match="still queued"):
            person.wait_for_task(task_id, seconds=0.05)
        assert [person.cancel_task(task_id)["status"] for _ in range(2)] == ["cancelled"] * 2
        for code, refused in [
            ("SCH_002", lambda: person.submit_task("no-such-type", {})),
            ("SCH_001", lambda: person.get_task("..")),
            ("AG_INV_001", lambda: person.invoke("nobody", {})),
            ("forbidden", lambda: client.submit_task(desk.type, {})),
            ("forbidden", person.worker(work).serve),
        ]:
            with pytest.raises(HubError) as raised:
                refused()
            assert raised.value.code == code

        serve(client.worker(work))
        with pytest.raises(TaskFailed, match="Not today"):
            person.invoke(desk.agent_id, {})


def test_a_worker_that_cannot_work_says_why(client, desk, later):
    with pytest.raises(TypeError, match="one argument"):
        client.worker(lambda: None)
    with pytest.raises(ValueError, match="concurrency"):
        client.worker(print, concurrency=0)

    serving = later(client.worker(lambda task: None).serve)
    desk.ended(desk.submit())
    desk.revoke_key()
    assert isinstance(serving.exception(30), BadKey)


STUBBORN = """
import time
from wishub.client import Hub

@Hub().worker(grace_seconds=60)
def work(task):
    print(flush=True)
    time.sleep(task.data["seconds"])

work.serve()
print("Stopped.")
"""


def test_a_signal_lets_work_finish_and_a_second_gives_the_rest_back(desk, spawn):
    desk.change(max_concurrent_tasks=2)
    short, long = (desk.submit({"seconds": s}, max_retries=0) for s in (1, 600))
    worker = spawn(sys.executable, "-c", STUBBORN)
    assert worker.stdout.read(2) == "\n\n"

    worker.send_signal(signal.SIGTERM)
    assert desk.ended(short)["status"] == "completed"
    unwanted = desk.submit()
    worker.send_signal(signal.SIGINT)

    assert (worker.communicate()[0], worker.returncode) == ("Stopped.\n", 0)
    assert desk.get(f"/tasks/{long['task_id']}")["status"] == "queued"
    assert desk.get(f"/tasks/{unwanted['task_id']}")["attempts"] == 0


FORKING = """
import multiprocessing, time
from wishub.client import Hub

fork = multiprocessing.get_context("fork")

@Hub().worker
def work(task):
    started = fork.Event()
    child = fork.Process(target=lambda: started.set() or time.sleep(5))
    child.start()
    started.wait()
    child.terminate()
    child.join()
    return child.exitcode

work.serve()
"""


def test_a_process_that_a_task_forks_can_be_terminated(desk, spawn):
    task = desk.submit()
    spawn(sys.executable, "-c", FORKING)

    assert desk.ended(task)["result"] == -signal.SIGTERM


TWO_WORKERS = """
import asyncio
from wishub.client import AsyncHub

async def main():
    hub = AsyncHub()
    await asyncio.gather(*(hub.worker(lambda task: "done").serve() for _ in range(2)))

asyncio.run(main())
"""


def test_a_signal_stops_every_worker_of_the_process(desk, spawn):
    task = desk.submit()
    process = spawn(sys.executable, "-c", TWO_WORKERS)
    desk.ended(task)

    process.send_signal(signal.SIGTERM)

    assert process.wait(30) == 0


def test_the_example(hub, desk, spawn):
    text = desk.workspace / "text.txt"
    text.write_text("one two three")
    spawn(sys.executable, EXAMPLE)
    asking = spawn(
        sys.executable, EXAMPLE, desk.type, text, environment={"WISHUB_KEY": hub.admin.key}
    )
    desk.decide(desk.pending(), "approve")

    assert asking.communicate()[0] == "{'words': 3}\n"
