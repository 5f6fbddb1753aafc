import base64
import json

import pytest
from pycrdt import Doc, Map, Text

from apps.audit.models import Event
from apps.scheduling.models import Task
from apps.workflows.models import Blackboard, Step, Workflow
from apps.workflows.services import blackboards
from tests.support.clock import later

PASSWORD = "x7Kq2mZp9Lw4Rt"


@pytest.fixture
def flow(flows):
    """Step a has completed, and the agent holds b."""
    flow = flows.submit(flows.task("a"), flows.task("b", "a"), flows.task("c", "b"))
    flow.finish(flows.claim(), {"n": 10**30})
    flow.held = flows.claim()
    return flow


def copy_of(reading):
    doc = Doc()
    doc.apply_update(base64.b64decode(reading["update"]))
    return doc


def merge(caller, flow, update):
    body = {"update": base64.b64encode(update).decode()}
    return caller.request("POST", f"{flow.board}/merge", body)


def test_keys_are_written_against_an_expected_version(admin, flows, flow):
    first = flows.agent.get(flow.board)
    assert (first["version"], first["steps"], first["values"]) == (1, {"a": {"n": 10**30}}, {})
    flows.agent.patch(flow.board, values={"x": [1, 1.5], "y": None}, expected_version=1)
    stale = admin.request("PATCH", flow.board, {"values": {"x": 0}, "expected_version": 1})
    assert (*stale.refusal, stale.error["details"]) == (409, "version_conflict", {"version": 2})
    last = admin.patch(flow.board, remove=["y", "never"])
    assert (last["version"], json.dumps(last["values"])) == (3, '{"x": [1, 1.5]}')
    for values, status in ({"x": "a" * (1 << 20)}, 413), ({"x": 2**70}, 400):
        assert admin.request("PATCH", flow.board, {"values": values}).status == status
    assert admin.get(flow.board) == last


def test_an_agent_reaches_it_only_while_it_holds_a_task(admin, flows, flow):
    found = flows.agent.get(f"/workflows?task_id={flow.held['task_id']}")["items"]
    assert [each["workflow_id"] for each in found] == [flow.id]
    assert flows.pool.agent().request("GET", flow.board).status == 404
    with later(hours=1):
        assert flows.agent.request("GET", flow.board).status == 404
    flow.finish(flow.held)
    assert flows.agent.request("PATCH", flow.board, {"values": {"x": 1}}).status == 404


def test_edits_made_apart_are_merged_and_none_is_lost(admin, flows, flow):
    doc = copy_of(admin.get(flow.board))
    doc.get("values", type=Map)["notes"] = notes = Text("middle")
    first, other, seen = doc.get_update(), Doc(), doc.get_state()
    other.apply_update(first)
    other.get("values", type=Map)["notes"].insert(0, "start ")
    notes.insert(6, " end")
    added, seen = doc.get_update(seen), doc.get_state()
    del notes[1:3]
    removed = doc.get_update(seen)
    for early in added, removed:
        assert merge(admin, flow, early).refusal == (409, "missing_changes")
    assert merge(flows.agent, flow, other.get_update()).data["values"] == {"notes": "start middle"}
    merged = merge(admin, flow, doc.get_update()).data
    assert merged["values"] == {"notes": "start mdle end"}
    assert merge(admin, flow, added).data == merged


def test_no_update_forges_a_result_or_harms_the_hub(admin, flows, flow):
    before = admin.get(flow.board)

    def edited(root, key, value):
        doc = copy_of(before)
        doc.get(root, type=Map)[key] = value
        return doc.get_update()

    # In Yjs's encoding, 117 and 1 open a list of one item.
    deep = edited("values", "x", [True]).replace(bytes([117, 1]), bytes([117, 1]) * 200_000)
    for update, refusal in [
        (edited("steps", "c", "{}"), (403, "forbidden")),
        (edited("other", "x", 1), (400, "invalid_update")),
        (edited("values", "x", b"bytes"), (400, "invalid_request")),
        (b"nonsense", (400, "invalid_update")),
        (deep, (400, "invalid_update")),
    ]:
        assert merge(flows.agent, flow, update).refusal == refusal
    assert admin.get(flow.board) == before


def test_secrets_are_whole_for_agents_and_masked_or_encrypted_elsewhere(admin, signed_in, flows):
    steps = flows.task("a"), flows.task("b", prompt="Use {{a.said}}")
    flow = flows.submit(*steps, inputs={"password": PASSWORD})
    flow.finish(flows.claim(), {"said": PASSWORD})
    assert flows.claim()["task_data"] == {"prompt": f"Use {PASSWORD}"}
    whole = flows.agent.patch(flow.board, values={"note": f"It is {PASSWORD}", "plain": "visible"})
    assert (whole["steps"]["a"]["said"], whole["values"]["note"][6:]) == (PASSWORD, PASSWORD)
    shown = admin.get(flow.board)
    assert (shown["update"], shown["values"]["plain"]) == (None, "visible")
    rows = [list(model.objects.values()) for model in (Workflow, Step, Blackboard, Event, Task)]
    assert PASSWORD not in str([shown, flow.get(), rows, signed_in.get(flow.path).text])
    assert b"visible" not in base64.b64decode(Blackboard.objects.get().sealed[3:])


def test_a_secret_that_was_overwritten_is_gone_from_the_document(admin, flow):
    assert admin.patch(flow.board, values={"password": PASSWORD})["update"] is None
    update = admin.patch(flow.board, remove=["password"])["update"]
    assert PASSWORD.encode() not in base64.b64decode(update)


def test_it_expires_after_the_workflow_and_resuming_restores_the_results(admin, signed_in, flow):
    assert admin.patch(flow.board, values={"x": 1})["expires_at"] is None
    admin.post(f"{flow.path}/cancel")
    with later(hours=23):
        blackboards.erase_expired()
        assert admin.get(flow.board)["values"] == {"x": 1}
    with later(hours=25):
        assert admin.request("GET", flow.board).refusal == (410, "blackboard_expired")
        blackboards.erase_expired()
        assert Blackboard.objects.get().sealed == ""
        assert "has expired" in signed_in.get(flow.path).text
        admin.post(f"{flow.path}/resume")
        restored = admin.get(flow.board)
    assert (restored["values"], restored["steps"]) == ({}, {"a": {"n": 10**30}})


def test_results_beyond_its_size_fail_their_step(flows, flow, monkeypatch):
    monkeypatch.setattr("apps.workflows.documents.RESULTS_BYTES", 100)
    ended = flow.finish(flow.held, "a" * 100)
    assert ended["error"]["message"].startswith("Step b: The results of a workflow's steps may be")
    assert [checkpoint["step_id"] for checkpoint in ended["checkpoints"]] == ["a"]
