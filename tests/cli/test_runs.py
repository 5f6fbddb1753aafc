import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.cli.wire import Wire, without_websockets
from tests.support.api import eventually
from tests.support.hub import WISHUB
from wishub.cli import _events

pytestmark = pytest.mark.once


@contextmanager
def watching(hub, url, *arguments):
    command = [WISHUB, "runs", "watch", "--json", *arguments]
    env = hub.client_env(hub.admin) | {"WISHUB_URL": url}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, text):
    events = [json.loads(process.stdout.readline())]
    while events[-1]["text"] != text:
        events.append(json.loads(process.stdout.readline()))
    return events


def test_list(wishub, agent):
    old, new = agent.start_run(title="Old"), agent.start_run(title="New\x1b]0;x\x07")
    old.finish()

    listed = wishub("runs", "list", "--agent", agent.name, "--limit", "1")
    ended = wishub.json("runs", "list", "--status", "succeeded", WISHUB_KEY=agent.key)

    [_, row] = listed.stdout.splitlines()
    assert (row[:8], row.split()[-1]) == (new.id[:8], r"New\u001b]0;x\u0007")
    assert "older runs" in listed.stderr
    assert [run["run_id"] for run in ended["items"]] == [old.id]


def test_an_ended_run_is_replayed_as_text(wishub, hub, run, monkeypatch):
    monkeypatch.setattr(_events, "PAGE", 3)
    run.note("step", text="One\n\x1b[31mTwo", progress=0.5)
    run.note("evidence", data=["any", "shape"])
    run.note("usage", data={"input_tokens": 12, "output_tokens": 3, "model": "small"})
    run.report(run.propose("read_file", {"path": "/work/a"}), ok=False, error="Gone")
    asked = run.propose("delete_file", {"path": "/etc/a"})
    hub.admin.decide(asked["approval_id"], "reject", comment="No")
    hub.admin.control(run, "stop", message="Enough")

    result = wishub("runs", "watch", run.id[:8])

    assert result.exit_code == 4
    assert [" ".join(line.split()[1:]) for line in result.stdout.splitlines()] == [
        f"run.started {run.agent.name}: A job",
        r"step 50% One\n\u001b[31mTwo",
        'evidence ["any", "shape"]',
        "usage 12 tokens in, 3 out (small)",
        'action.proposed read_file {"path": "/work/a"}',
        "action.failed read_file - Gone",
        'action.proposed delete_file {"path": "/etc/a"} '
        f"(risk {asked['risk']['score']}, waits for a person)",
        "action.rejected delete_file by admin - No",
        "run.stopped admin: Enough",
    ]


@pytest.mark.parametrize("change", [bytes, without_websockets], ids=["socket", "polling"])
def test_nothing_is_missed_or_repeated_across_an_outage(hub, agent, run, change):
    agent.start_run().finish()
    with Wire(hub, change) as wire, watching(hub, wire.url, "--agent", agent.name) as process:
        events = [json.loads(process.stdout.readline())]
        run.note("log", text="before")
        events += read_until(process, "before")
        wire.cut()
        run.note("log", text="during")
        eventually(lambda: wire.refused)
        wire.down = False
        events += read_until(process, "during")
        run.finish(ok=False)
        events += map(json.loads, process.stdout)

        assert process.wait() == 3
    assert events == [event | {"run_id": run.id} for event in run.events()]


def test_with_no_open_run_it_waits_for_the_next(wishub, hub, agent):
    agent.start_run().finish(ok=False)
    with watching(hub, hub.url, "--agent", agent.name) as process:
        assert "Waiting" in process.stderr.readline()
        run = agent.start_run()
        run.finish()

        assert {json.loads(line)["run_id"] for line in process.stdout} == {run.id}
        assert process.wait() == 0
    assert (
        wishub.json("runs", "watch", "--agent", "nobody", status=1)["error"]["code"] == "not_found"
    )
