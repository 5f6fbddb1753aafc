"""The real command, against a real hub or a stand-in for a broken one."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.hooks.events import bash, call, context, decision, event, read, reason, result
from tests.support.api import eventually
from tests.support.hub import WISHUB, free_port
from wishub._hook.hub import Hub

PENDING = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}


@pytest.fixture
def start(tmp_path):
    processes = []

    def start(sent, env, hold=60, shell=False):
        source = tmp_path / f"event-{len(processes)}"
        source.write_text(sent if isinstance(sent, str) else json.dumps(sent))
        command = [WISHUB, "hook", "claude-code", "--hold", str(hold)]
        command = ["sh", "-c", '"$@" || exit 2', "sh", *command] if shell else command
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with source.open() as stdin:
            processes.append(subprocess.Popen(command, env=env, stdin=stdin, text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def env(hub, live):
    return hub.client_env(live.agent)


@pytest.fixture
def stand_in():
    """Gives these replies in turn: a status with a body, "drop" or "hang"."""
    replies, over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            reply = replies.pop(0)
            if reply == "hang":
                over.wait()
            elif reply != "drop":
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(reply[1].encode())

    def serve(*given):
        replies.extend(given)
        return pointing_at(server.server_port)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield serve
        over.set()
        server.shutdown()


def pointing_at(port):
    return os.environ | {"WISHUB_URL": f"http://127.0.0.1:{port}", "WISHUB_KEY": "wha_key"}


def said(answer, waiting_for=None):
    return 200, json.dumps({"data": {"answer": answer, "waiting_for": waiting_for}})


def answer_of(process):
    out, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (0, "")
    return json.loads(out)


def block_of(process):
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out, len(err.splitlines())) == (2, "", 1), err
    return err


def test_a_waiting_call_gets_the_edit_and_its_huge_result_is_cut(live, env, start):
    sent = bash()
    hook = start(sent, env)
    eventually(live.pending)
    live.decide("modify", arguments={"command": "git push"}, comment="慢一点")
    answer = answer_of(hook)
    assert answer["hookSpecificOutput"]["updatedInput"] == {"command": "git push"}
    assert "慢一点" in context(answer)
    assert answer_of(start(result(sent, {"stdout": "a line\n" * 10**6}), env)) == {}
    (action,) = live.actions()
    assert (action["status"], action["output_truncated"]) == ("succeeded", True)


def test_after_the_hold_two_retries_run_on_two_approvals(live, env, start):
    assert "pending and has not run" in reason(answer_of(start(bash(), env, hold=0.3)))
    hooks = [start(bash(), env), start(bash(), env)]
    live.decide()
    eventually(lambda: live.pending() and any(hook.poll() is not None for hook in hooks))
    live.decide("reject", comment="Once is enough")
    assert sorted(decision(answer_of(hook)) for hook in hooks) == ["allow", "deny"]


@pytest.mark.parametrize("shell", [False, True])
def test_a_killed_hook_withdraws_its_request(live, env, start, shell):
    hook = start(bash(), env, shell=shell)
    eventually(live.pending)
    hook.terminate()
    assert "interrupted" in hook.communicate(timeout=60)[1]
    assert (live.statuses(), live.pending()) == (["cancelled"], [])


def test_a_link_that_changes_during_the_wait_blocks_the_call(live, env, start, tmp_path):
    link = tmp_path / "notes"
    link.symlink_to(tmp_path.parent / "one")
    hook = start(call("Write", {"file_path": str(link), "content": "x"}, cwd=tmp_path), env)
    eventually(live.pending)
    link.unlink()
    link.symlink_to(tmp_path.parent / "two")
    live.decide()
    assert "symbolic link" in block_of(hook)
    assert live.statuses() == ["cancelled"]


def test_every_failure_blocks_a_call_and_no_other_event(env, start):
    down, wrong_key = pointing_at(free_port()), env | {"WISHUB_KEY": "wha_wrong"}
    failures = {
        "cannot be reached": start(read(), down, hold=0),
        "key is unknown": start(read(), wrong_key),
        "WISHUB_KEY is not set": start(read(), env | {"WISHUB_KEY": ""}),
        "http://": start(read(), env | {"WISHUB_URL": "hub:8000"}),
        "not JSON": start("{", env),
        "names no event": start("[]", env),
        "4 MiB": start(call("Write", {"file_path": "/a", "content": "x" * 5_000_000}), env),
    }
    for cause, hook in failures.items():
        assert cause in block_of(hook)
    for hook in (
        start(event("UserPromptSubmit", prompt="Hi"), down),
        start(event("Stop"), wrong_key),
    ):
        out, err = hook.communicate(timeout=60)
        assert (hook.returncode, out, len(err.splitlines())) == (0, "{}\n", 1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, "<html>"), "did not answer like a hub"),
        ((200, '{"status": "success", "data": {}}'), "did not answer like a hub"),
        (said({"hookSpecificOutput": 1}), "did not answer like a hub"),
        (said({}, "still pending"), "did not answer like a hub"),
        ("hang", "in time"),
    ],
)
def test_a_broken_hub_blocks_the_call(stand_in, start, reply, cause):
    assert cause in block_of(start(read(), stand_in(reply), hold=1))


def test_a_wait_outlasts_an_outage(stand_in, start):
    env = stand_in(said(PENDING, "action"), "drop", (502, "Bad Gateway"), said({}))
    assert answer_of(start(bash(), env)) == {}


def test_the_hook_loads_nothing_heavy(stand_in, start):
    hook = start(read(), stand_in(said({})) | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in hook.communicate()[1].splitlines()}
    assert "wishub._hook.main" in loaded
    assert not loaded & {"django", "asyncio", "httpx", "click", "wishub.client"}


def test_a_bug_in_the_hook_blocks_the_call():
    code = "from wishub._hook import links, main; del links.resolve; exit(main.run(1, None))"
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=pointing_at(free_port()),
        input=json.dumps(read()),
        text=True,
        capture_output=True,
    )
    assert (done.returncode, "The hook failed: AttributeError" in done.stderr) == (2, True)


def test_a_hub_on_another_machine_gets_the_same_request(hub, live, monkeypatch):
    monkeypatch.setattr(Hub, "_post_locally", Hub._post_anywhere)
    answer, waiting_for = Hub(hub.url, live.agent.key).send({"event": bash()}, timeout=30)
    assert ("pending" in reason(answer), waiting_for) == (True, live.actions()[0]["action_id"])
