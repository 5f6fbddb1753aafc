"""A real hub with gRPC on. It has one thread, so a wait that held it would stop every test."""

import base64
import json
import re
import subprocess

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.grpc_api.certificates import self_signed
from tests.grpc_api.client import Client, failure_of
from tests.support import parts, units
from tests.support.api import Run, eventually
from tests.support.hub import Hub, free_port
from tests.support.tools import REFUND, TOOLS

# By this fixture the production pass knows that a test starts a hub.
pytestmark = pytest.mark.usefixtures("make_hub")

# A double cannot hold it.
BIG = 2**53 + 1
DIRECT = [("grpc.enable_http_proxy", 0)]
DELETION = {"key": "k", "claim": "c", "tool": "delete_file", "arguments_json": '{"path": "/a"}'}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    port = free_port()
    hub = Hub(tmp_path_factory.mktemp("hub"), WISHUB_GRPC_PORT=str(port), WISHUB_THREADS="1")
    hub.grpc_address = f"127.0.0.1:{port}"
    try:
        hub.add_admin()
        hub.start()
        with grpc.insecure_channel(hub.grpc_address, DIRECT) as hub.channel:
            yield hub
        assert "Traceback" not in hub.log.read_text(), hub.log.read_text()
    finally:
        hub.close()


@pytest.fixture
def agent(served):
    return served.admin.new_agent(TOOLS, level="confirm")


@pytest.fixture
def call(served, agent):
    return Client(served.channel, agent.key)


def request_of(hub, agent, kind="action"):
    return eventually(lambda: hub.admin.pending(agent, kind))[0]["approval_id"]


def cancellations(hub):
    metrics = hub.http.get("/metrics", headers={"Authorization": f"Bearer {hub.admin.key}"}).text
    found = re.search(r'method="ProposeAction",status="CANCELLED"} (\d+)', metrics)
    return int(found[1]) if found else 0


@pytest.mark.needs("grpcurl")
def test_grpcurl_runs_an_action_through_approval(served):
    agent = served.admin.new_agent()

    def begin(method, **request):
        options = ["-plaintext", "-H", f"authorization: Bearer {agent.key}"]
        command = [parts.GRPCURL, *options, "-d", json.dumps(request), served.grpc_address, method]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def output(process):
        out, errors = process.communicate(timeout=90)
        assert process.returncode == 0, errors
        return out

    def gate(method, **request):
        return json.loads(output(begin(f"wishub.v1.Gate/{method}", **request)))

    listing = [parts.GRPCURL, "-plaintext", served.grpc_address, "list"]
    assert "wishub.v1.Units" in subprocess.check_output(listing, text=True).split()
    assert json.loads(output(begin("grpc.health.v1.Health/Check"))) == {"status": "SERVING"}
    gate("AnnounceTools", tools_json=[json.dumps(REFUND)])
    run_id = gate("StartRun", title="Refunds")["runId"]
    refund = {"key": "k", "claim": "c", "tool": "refund", "arguments_json": f'{{"amount": {BIG}}}'}

    waiting = begin("wishub.v1.Gate/ProposeAction", run_id=run_id, wait=60, **refund)
    approval_id = request_of(served, agent)
    assert str(BIG) in json.dumps(served.admin.get(f"/approvals/{approval_id}")["details"])
    assert waiting.poll() is None
    served.admin.decide(approval_id)

    action = json.loads(output(waiting))
    assert (action["execute"], json.loads(action["argumentsJson"])) == (True, {"amount": BIG})
    done = gate("ReportResult", action_id=action["actionId"], claim="c", ok=True, output_json="7")
    assert (done["status"], done["outputJson"]) == ("ACTION_STATUS_SUCCEEDED", "7")
    assert gate("FinishRun", run_id=run_id, ok=True)["status"] == "RUN_STATUS_SUCCEEDED"
    watched = output(begin("wishub.v1.Gate/WatchRun", run_id=run_id))
    events = json.loads("[" + watched.replace("}\n{", "},{") + "]")
    assert [e["kind"] for e in events] == [e["kind"] for e in Run(agent, run_id).events()]


@pytest.mark.once
def test_errors_are_those_of_rest(served, agent, call):
    run, others = agent.start_run(), served.admin.new_agent().start_run()
    viewer = served.admin.new_person("viewer")
    scoped = agent.as_key(
        served.admin.post(f"/agents/{agent.name}/keys", scopes=["runs:read"])["key"]
    )
    run.propose("delete_file", {"path": "/b"}, key="k")
    clash = {"key": "k", "claim": "c", "tool": "delete_file", "arguments": {"path": "/a"}}
    own, unit = {"run_id": run.id}, {"wisunit_json": "{}"}

    for status, who, name, fields, *rest in [
        ("UNAUTHENTICATED", agent.as_key("no"), "GetRun", own, "GET", f"/runs/{run.id}"),
        ("UNAUTHENTICATED", agent.as_key(""), "WatchRun", own, "GET", f"/runs/{run.id}"),
        ("NOT_FOUND", agent, "WatchRun", {"run_id": others.id}, "GET", f"/runs/{others.id}"),
        ("NOT_FOUND", agent, "GetTask", {"task_id": "none"}, "GET", "/tasks/none"),
        ("PERMISSION_DENIED", scoped, "StartRun", {"title": "a"}, "POST", "/runs", {"title": "a"}),
        ("PERMISSION_DENIED", agent, "SubmitTask", {}, "POST", "/tasks"),
        ("PERMISSION_DENIED", viewer, "CreateUnit", unit, "POST", "/wisunits"),
        ("INVALID_ARGUMENT", agent, "FinishRun", own, "POST", f"/runs/{run.id}/finish"),
        (
            *("FAILED_PRECONDITION", agent, "ProposeAction", own | DELETION),
            *("POST", f"/runs/{run.id}/actions", clash),
        ),
    ]:
        said, _code, error = Client(served.channel, who.key).refusal(name, **fields)
        assert (said, error) == (status, who.request(*rest).error)

    assert call.refusal("GetRun", raw=b"\xff")[:2] == ("INVALID_ARGUMENT", "GRPC_001")
    assert call.refusal("StartRun", title="a" * 2**22)[:2] == ("RESOURCE_EXHAUSTED", "too_large")
    bad = call.refusal("FinishRun", output_json="{", **own)[2]
    assert (bad["code"], bad["message"].split(":")[0]) == ("invalid_json", "output_json")


@pytest.mark.once
def test_a_key_has_the_rate_limit_of_rest(served, agent, call):
    served.admin.put("/settings/requests_per_second", value=3)
    try:
        calls = [call.begin("ListRuns") for _ in range(60)]
        refused = {failure_of(each)[:2] for each in calls if each.exception()}
    finally:
        reset = ("DELETE", "/settings/requests_per_second")
        eventually(lambda: served.admin.request(*reset).status == 200)

    assert refused == {("RESOURCE_EXHAUSTED", "rate_limited")}


@pytest.mark.once
@pytest.mark.parametrize("ending", ["cancelled", "deadline", "revoked"])
def test_a_wait_that_has_ended_claims_nothing(served, ending):
    agent = served.admin.new_agent(TOOLS, level="confirm")
    key, run = served.admin.post(f"/agents/{agent.name}/keys"), agent.start_run()
    run.propose("delete_file", {"path": "/a"}, key="k")
    before = cancellations(served)
    call, deadline = Client(served.channel, key["key"]), 0.5 if ending == "deadline" else 90
    waiting = call.begin("ProposeAction", run_id=run.id, wait=60, deadline=deadline, **DELETION)
    # With one connection and one thread, the wait has begun when a later call has its reply.
    call("GetRun", run_id=run.id)

    if ending == "revoked":
        served.admin.delete(f"/agents/{agent.name}/keys/{key['key_id']}")
    elif ending == "cancelled":
        waiting.cancel()
    else:
        assert waiting.code().name == "DEADLINE_EXCEEDED"
    eventually(lambda: ending == "revoked" or cancellations(served) > before)
    served.admin.decide(request_of(served, agent))

    if ending == "revoked":
        assert failure_of(waiting)[0] == "UNAUTHENTICATED"
    assert run.propose("delete_file", {"path": "/a"}, key="k", claim="another")["execute"]


def test_a_stream_resumes_and_ends_with_its_run(served, agent, call):
    run_id = call("StartRun", title="A job")["run_id"]
    first = call.begin("WatchRun", run_id=run_id)
    assert next(first)["seq"] == 1
    receipt = call("ReportEvent", run_id=run_id, kind="log", text="日志", data_json=f"[{BIG}]")
    event = next(first)
    first.cancel()
    assert (event["seq"], event["text"]) == (receipt["seq"], "日志")
    assert event["data_json"] == f"[{BIG}]"

    for noted in [call.begin("ReportEvent", run_id=run_id, kind="log") for _ in range(101)]:
        noted.result()
    second = call.begin("WatchRun", run_id=run_id, after=event["seq"])
    seen = [next(second) for _ in range(101)]
    last = call("FinishRun", run_id=run_id, ok=False)["last_seq"]

    assert [each["seq"] for each in [*seen, *second]] == list(range(event["seq"] + 1, last + 1))
    assert list(call.begin("WatchRun", run_id=run_id, after=last)) == []


@pytest.mark.once
def test_a_stream_ends_when_its_key_is_revoked(served, agent):
    key, run = served.admin.post(f"/agents/{agent.name}/keys"), agent.start_run()
    stream = Client(served.channel, key["key"]).begin("WatchRun", run_id=run.id, deadline=10)
    next(stream)

    served.admin.delete(f"/agents/{agent.name}/keys/{key['key_id']}")

    assert failure_of(stream)[:2] == ("UNAUTHENTICATED", "not_authenticated")


@pytest.mark.once
def test_an_agent_talks_with_people(served, agent, call):
    run = agent.start_run()
    own = {"run_id": run.id}

    asked = call("AskQuestion", key="q", question="Which?", options=["a", "b"], **own)
    served.admin.decide(asked["approval_id"], comment="b")
    assert (
        call("AskQuestion", key="q", question="Which?", options=["a", "b"], **own)["answer"] == "b"
    )
    action = call("ProposeAction", **own, **DELETION)
    assert (action["status"], "execute" in action) == ("ACTION_STATUS_PENDING", False)
    risk = agent.get(f"/actions/{action['action_id']}")["risk"]
    assert action["risk"] == {name: value for name, value in risk.items() if value}
    call("WithdrawAction", action_id=action["action_id"])
    assert call("GetAction", action_id=action["action_id"])["status"] == "ACTION_STATUS_CANCELLED"
    assert call("ConfirmPlan", key="p", steps=["Look"], **own)["steps"] == ["Look"]

    listening = call.begin("WaitForMessages", wait=60, known_status="RUN_STATUS_RUNNING", **own)
    served.admin.control(run, "feedback", message="Slower")
    (message,) = listening.result()["messages"]
    assert message["text"] == "Slower"
    assert call("ListRuns", has_messages=True, status="RUN_STATUS_RUNNING")["total"] == 1
    assert "messages" not in call("AcknowledgeMessages", message_ids=[message["message_id"]], **own)
    assert call("HandOver", reason="Stuck", **own)["status"] != "RUN_STATUS_RUNNING"


def test_a_task_is_submitted_claimed_and_completed(served):
    agent = served.admin.new_agent(agent_type="grpc")
    call, operator = Client(served.channel, agent.key), Client(served.channel, served.admin.key)
    task = {"agent_type": "grpc", "task_data_json": f'{{"order":{BIG}}}'}

    def claim():
        (given,) = call("ClaimTasks", wait=60)["tasks"]
        return {"task_id": given["task_id"], "lease": given["lease"]}

    claiming = call.begin("ClaimTasks", wait=60)
    operator("SubmitTask", task_id="one", **task)
    (given,) = claiming.result()["tasks"]
    assert given["task_data_json"] == task["task_data_json"]
    assert "lease_until" in call("Heartbeat", task_id="one", lease=given["lease"])
    call("ReleaseTask", task_id="one", lease=given["lease"])
    assert (
        call.refusal("Heartbeat", task_id="one", lease=given["lease"])[0] == "FAILED_PRECONDITION"
    )
    ended = operator.begin("GetTask", task_id="one", wait=60)
    call("CompleteTask", result_json="[1]", evidence=[{"steps": ["Add"]}], **claim())
    assert (ended.result()["status"], ended.result()["result_json"]) == (
        "TASK_STATUS_COMPLETED",
        "[1]",
    )
    assert ended.result()["evidence"]["level"] == 2

    operator("SubmitTask", task_id="two", **task)
    assert call("FailTask", error="No", retry=False, **claim())["status"] == "TASK_STATUS_FAILED"
    operator("SubmitTask", task_id="three", **task)
    assert operator("CancelTask", task_id="three")["status"] == "TASK_STATUS_CANCELLED"


@pytest.mark.once
def test_units_are_written_found_read_and_run(served, agent, call):
    operator = Client(served.channel, served.admin.key)
    code = {"language": "python", "content": "def run(inputs):\n    return {'n': inputs['n'] + 1}"}
    unit = units.document("Successor", tags=["sums"]) | {"layer_1": {"code": code}}
    units.upload(served.admin, {"tidy-logs/SKILL.md": units.skill_md(), "tidy-logs/a.bin": b"\xff"})

    ref = operator("CreateUnit", wisunit_json=json.dumps(unit))["wisunit_id"]

    assert [hit["id"] for hit in call("SearchUnits", query="successor")["items"]] == [ref]
    assert [each["id"] for each in call("ListUnits", tags=["sums", "other"])["items"]] == [ref]
    assert json.loads(call("GetUnit", ref=ref)["layer_1_json"])["code"] == code
    ran = call("ExecuteUnit", ref=ref, inputs_json=f'{{"n": {BIG}}}')
    assert json.loads(ran["outputs_json"]) == {"n": BIG + 1}
    assert call("GetExecution", execution_id=ran["execution_id"]) == ran
    assert "execution_id" in call.refusal("ExecuteUnit", ref=ref)[2]["details"]
    assert call("RateUnit", ref=ref, score=4)["score"] == 4
    assert call("UpdateUnit", ref=ref, updates_json='{"tags": ["b"]}')["status"] == "draft"
    skill = call("LoadUnit", run_id=agent.start_run().id, unit="tidy-logs")
    assert json.loads(skill["extra_json"])["skill"] == agent.get("/wisunits/tidy-logs")["skill"]
    file = call("ReadUnitFile", ref="tidy-logs", path="a.bin")
    assert base64.b64decode(file["content"]) == b"\xff"


def test_a_second_server_with_tls_hears_the_first_and_drains(served, agent, call, tmp_path):
    (cert, key), (client_cert, client_key) = (
        self_signed(tmp_path, "hub"),
        self_signed(tmp_path, "me"),
    )
    port, usual = free_port(), served.env
    served.env = usual | {
        "WISHUB_GRPC_PORT": str(port),
        "WISHUB_GRPC_TLS_CERT": str(cert),
        "WISHUB_GRPC_TLS_KEY": str(key),
        "WISHUB_GRPC_TLS_CLIENT_CA": str(client_cert),
    }
    try:
        second = served.serve(free_port())
    finally:
        served.env = usual
    address, run = f"127.0.0.1:{port}", agent.start_run()
    pems = [path.read_bytes() for path in (cert, client_key, client_cert)]

    def addresses():
        return {process["grpc_address"] for process in served.admin.get("/system")["processes"]}

    eventually(lambda: {f"grpc://{served.grpc_address}", f"grpcs://{address}"} <= addresses())
    with grpc.secure_channel(address, grpc.ssl_channel_credentials(pems[0]), DIRECT) as nameless:
        assert Client(nameless, agent.key).refusal("ListRuns")[:2] == ("UNAVAILABLE", None)
    with grpc.secure_channel(address, grpc.ssl_channel_credentials(*pems), DIRECT) as channel:
        other, health = Client(channel, agent.key), health_pb2_grpc.HealthStub(channel)
        waiting = other.begin("ProposeAction", run_id=run.id, wait=60, **DELETION)
        served.admin.decide(request_of(served, agent))
        assert waiting.result()["execute"]
        assert len(health.List(health_pb2.HealthListRequest()).statuses) == 4
        unknown = health.Check.future(health_pb2.HealthCheckRequest(service="other"))
        assert unknown.code().name == "NOT_FOUND"

        waiting = other.begin("ProposeAction", run_id=run.id, wait=60, **DELETION | {"key": "k2"})
        request_of(served, agent)
        stream = other.begin("WatchRun", run_id=run.id, after=run.get()["last_seq"])
        stream.initial_metadata()
        states = health.Watch(health_pb2.HealthCheckRequest(service="wishub.v1.Gate"))
        assert next(states).status == health_pb2.HealthCheckResponse.SERVING
        second.terminate()

        assert waiting.result()["status"] == "ACTION_STATUS_PENDING"
        assert failure_of(stream)[:2] == ("UNAVAILABLE", "draining")
        assert [each.status for each in states] == [health_pb2.HealthCheckResponse.NOT_SERVING]
        assert second.wait(60) == 0
    assert f"grpcs://{address}" not in addresses()
    assert "unfinished" not in served.log.read_text()
