"""Each case goes up to its limit, checks that this works, and yields the request that passes it."""

import io
import json
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from benchmarks.limits.trial import Over, Reply, Trial, check, heard

MIB = 1 << 20

Case = Callable[[Trial], AbstractContextManager[Over]]
CASES: dict[str, Case] = {}


def case(name: str) -> Callable[[Callable[[Trial], Iterator[Over]]], None]:
    return lambda steps: CASES.update({name: contextmanager(steps)})


def _call(tool: str = "read", **arguments: Any) -> dict[str, Any]:
    return {"key": uuid.uuid4().hex, "claim": "c", "tool": tool, "arguments": arguments}


def _message(run: str, call: dict[str, Any]) -> dict[str, Any]:
    payload = call | {"run_id": run}
    return {"message_id": 1, "type": "request", "topic": "actions.propose", "payload": payload}


def _of_size(value: Any, size: int) -> bytes:
    """Its JSON, with words in place of FILL."""
    text = json.dumps(value).encode()
    room = size - len(text) + len("FILL")
    return text.replace(b"FILL", (b"plain words " * (room // 12 + 1))[:room])


def _nested(depth: int) -> Any:
    return json.loads("[" * depth + "]" * depth)


@case("Body")
def _body(trial: Trial) -> Iterator[Over]:
    key, run = trial.new_agent()
    send = partial(trial.ask, "POST", f"/runs/{run}/actions", key=key)
    action = send(_of_size(_call(text="FILL"), 4 * MIB)).accepted()
    check(len(action["arguments"]["text"]) > 4 * MIB - 200, "The arguments were cut.")
    yield Over(partial(send, _of_size(_call(text="FILL"), 4 * MIB + 1)), 413, "4 MiB")


@case("Body in chunks")
def _chunks(trial: Trial) -> Iterator[Over]:
    def send(size: int) -> Reply:
        chunks = [b'{"agent_type": "chunks", "task_data": {}}'.ljust(size - MIB), b" " * MIB]
        return trial.once("POST", "/tasks", iter(chunks), key)

    name = f"operator-{uuid.uuid4().hex[:8]}"
    trial.post("/agent-types", type_id="chunks")
    trial.post("/people", name=name, roles=["operator"])
    key = trial.post(f"/people/{name}/keys")["key"]
    send(4 * MIB).accepted()
    yield Over(partial(send, 4 * MIB + 1), 413, "4 MiB")


@case("Socket message")
def _socket_message(trial: Trial) -> Iterator[Over]:
    key, run = trial.new_agent()
    with trial.socket(key) as socket:

        def send(message: bytes) -> Reply:
            socket.send(message, text=True)
            return heard(socket)

        under, over = (_of_size(_message(run, _call(text="FILL")), 4 * MIB + n) for n in (0, 1))
        send(under).accepted()
        yield Over(partial(send, over), 413, "4 MiB")


@case("Nesting")
def _nesting(trial: Trial) -> Iterator[Over]:
    key, run = trial.new_agent()
    send = partial(trial.ask, "POST", f"/runs/{run}/actions", key=key)
    # The body and its arguments are two of the levels.
    send(_call(deep=_nested(62))).accepted()
    yield Over(partial(send, _call(deep=_nested(63))), 400, "64 levels")


@case("Nesting on a socket")
def _socket_nesting(trial: Trial) -> Iterator[Over]:
    key, run = trial.new_agent()
    with trial.socket(key) as socket:

        def send(depth: int) -> Reply:
            socket.send(json.dumps(_message(run, _call(deep=_nested(depth - 3)))))
            return heard(socket)

        send(64).accepted()
        yield Over(partial(send, 65), 400, "64 levels")


@case("Stored output")
def _output(trial: Trial) -> Iterator[Over]:
    key, run = trial.new_agent()
    text = "plain words " * 30_000

    def store(size: int) -> Reply:
        path = f"/actions/{trial.post(f'/runs/{run}/actions', key, **_call())['action_id']}"
        trial.post(f"{path}/result", key, claim="c", ok=True, output=text[:size])
        reply = trial.ask("GET", path)
        kept = reply.data["output"]
        check(len(kept.encode()) <= 256 << 10, "More than 256 KiB was kept.")
        check(reply.data["output_truncated"] == (kept != text[:size]), "A cut is not marked.")
        return reply

    check(not store(256 << 10).data["output_truncated"], "An output that fits was cut.")
    yield Over(partial(store, (256 << 10) + 1), 200, "[cut: the hub keeps 256 KiB]")


def _skill(files: int, size: int) -> bytes:
    """A zip with that many files and bytes, its SKILL.md included."""
    name = f"skill-{uuid.uuid4().hex[:8]}"
    manifest = f"---\nname: {name}\ndescription: It is at a limit.\n---\nText.\n"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(f"{name}/SKILL.md", manifest)
        archive.writestr(f"{name}/data.bin", bytes(size - len(manifest)))
        for number in range(files - 2):
            archive.writestr(f"{name}/empty/{number}", b"")
    return content.getvalue()


def _upload(trial: Trial, under: bytes, over: bytes, words: str) -> Over:
    send = partial(trial.ask, "POST", "/skills/import")
    reply = send(under)
    check(reply.accepted()["imported"] == 1, f"It was not imported: {reply.text[:300]}")
    return Over(partial(send, over), 413, words)


@case("A skill's bytes")
def _skill_bytes(trial: Trial) -> Iterator[Over]:
    yield _upload(trial, _skill(2, 50 * MIB), _skill(2, 50 * MIB + 1), "50 MiB")


@case("A skill's files")
def _skill_files(trial: Trial) -> Iterator[Over]:
    yield _upload(trial, _skill(1000, 1000), _skill(1001, 1000), "1,000 files")


@case("Page size")
def _page(trial: Trial) -> Iterator[Over]:
    trial.post("/agent-types", type_id="paged")
    trial.post("/tasks/batch", tasks=[{"agent_type": "paged", "task_data": {}}] * 101)
    for query, size in ("", 20), ("?limit=100", 100):
        page = trial.ask("GET", f"/tasks{query}").accepted()
        check((len(page["items"]), page["has_more"]) == (size, True), f"It is no page of {size}.")
    yield Over(partial(trial.ask, "GET", "/tasks?limit=101"), 400, "100")


@case("Long poll")
def _long_poll(trial: Trial) -> Iterator[Over]:
    key, run = trial.new_agent()
    trial.post(f"/runs/{run}/actions?wait=60", key, **_call())
    yield Over(
        partial(trial.ask, "POST", f"/runs/{run}/actions?wait=60.1", _call(), key), 400, "60"
    )


@case("Queued tasks")
def _queue(trial: Trial) -> Iterator[Over]:
    task, limit = {"agent_type": "queued", "task_data": {}}, trial.sizes.queued_tasks
    trial.post("/agent-types", type_id="queued")
    for queued in range(0, limit - 1, 1000):
        trial.post("/tasks/batch", tasks=[task] * min(1000, limit - 1 - queued))
    trial.post("/tasks", **task)
    yield Over(partial(trial.ask, "POST", "/tasks", task), 503, f"{limit} tasks")


@case("Open approvals")
def _approvals(trial: Trial) -> Iterator[Over]:
    (key, run), limit = trial.new_agent(), trial.sizes.open_approvals
    send = partial(trial.ask, "POST", f"/runs/{run}/actions", key=key)
    for number in range(limit):
        status = send(_call("delete", number=number)).accepted()["status"]
        check(status == "pending", f"A call that has to wait is {status}.")
    _next_second()
    yield Over(partial(send, _call("delete")), 429, f"{limit} open approvals")


def _next_second() -> float:
    """The hub counts requests by the seconds of this same clock."""
    time.sleep(1 - time.monotonic() % 1)
    return time.monotonic()


@case("Requests of a key")
def _rate(trial: Trial) -> Iterator[Over]:
    (key, _run), limit = trial.new_agent(), trial.sizes.requests
    ping = json.dumps({"message_id": 1, "type": "request", "topic": "ping"})
    with trial.socket(key) as socket:
        # A busy machine may need several tries to get them all into one second.
        for _try in range(100):
            second = int(_next_second())
            for _request in range(limit):
                socket.send(ping)
            for _request in range(limit):
                heard(socket).accepted()
            sent = time.monotonic()
            reply = trial.once("GET", "/me", key=key)
            if int(answered := time.monotonic()) == second:
                break
            # The next second's count must not start with this request.
            time.sleep(1)
    # It could not wait to be sent until now, so its time is handed on.
    yield Over(lambda: reply, 429, f"{limit} requests a second", after_seconds=sent - answered)


@case("Failed sign-ins")
def _sign_ins(trial: Trial) -> Iterator[Over]:
    token, limit = trial.http.get("/sign-in").cookies["csrftoken"], trial.sizes.sign_ins

    def guess() -> Reply:
        form = {"username": "admin", "password": "wrong", "csrfmiddlewaretoken": token}
        page = trial.http.post("/sign-in", data=form)
        return Reply(page.status_code, page.text)

    for _guess in range(limit):
        check((status := guess().status) == 401, f"A wrong password gave {status}.")
    yield Over(guess, 429, f"{limit} a minute")


def _runner(trial: Trial, body: str) -> Callable[[float], Reply]:
    code = {"language": "python", "content": f"import time\ndef run(inputs):\n    {body}"}
    unit = trial.post(
        "/wisunits",
        layer_1={"code": code},
        layer_2={"metadata": {}, "schema": {}, "dependencies": []},
        layer_3={"title": f"Limit {uuid.uuid4().hex[:8]}", "description": "It is at a limit."},
    )
    path = f"/wisunits/{unit['wisunit_id']}/execute"
    return lambda n: trial.ask("POST", path, {"inputs": {"n": n}})


@case("Sandbox time")
def _sandbox_time(trial: Trial) -> Iterator[Over]:
    run, limit = _runner(trial, "time.sleep(inputs['n'])"), trial.sizes.sandbox_seconds
    check(run(limit - trial.sizes.sandbox_margin).accepted()["status"] == "succeeded", "It failed.")
    yield Over(partial(run, limit + 1), 400, f"time limit of {limit} s", after_seconds=limit)


@case("Sandbox memory")
def _sandbox_memory(trial: Trial) -> Iterator[Over]:
    run = _runner(trial, "return len('x' * inputs['n'])")
    check(run(250 * MIB).accepted()["outputs"] == 250 * MIB, "It failed.")
    yield Over(partial(run, 257 * MIB), 400, "memory limit of 256 MiB")
