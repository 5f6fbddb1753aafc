import json
import uuid

import pytest

from apps.audit.models import Event
from apps.core.access import SYSTEM, Caller
from apps.core.errors import HubError
from apps.executions import hooks, services, traces
from apps.executions.models import Execution
from apps.executions.running import Result
from apps.wisunits.models import Unit
from tests.executions.units import NUMBER, call, layer, unit
from tests.support.clock import later
from tests.support.units import publish, skill_md, upload

TOKEN = "ghp_" + "R8x2Lq7Vt4Nz9Bc1Kd6Wm3Hs5Yf0Ja8Pe2Ug"
SCHEMAS = {"agent_api": {"input_schema": NUMBER, "output_schema": NUMBER}}
FETCH = "return fetch(inputs['url'])['text']"


def test_code_runs_and_leaves_a_trace(admin, agent):
    ref = unit(admin, layer_1=SCHEMAS)
    admin.put(f"/wisunits/{ref}", updates={"layer_1": layer("return 'new'")})
    assert call(agent, ref).data["outputs"] == "new"
    done = call(agent, ref, {"n": 2}, version="1.0.0").data
    assert (done["status"], done["outputs"], done["logs"]) == ("succeeded", {"n": 4}, "doubling\n")
    assert (done["sandbox"], done["version"], done["inputs"]) == ("monty", "1.0.0", {"n": 2})
    assert done["execution_time"] > 0
    assert admin.get(f"/executions/{done['execution_id']}") == done
    assert admin.get(f"/executions?wisunit_id={ref}&status=succeeded")["total"] == 2
    events = Event.objects.filter(subject_type="execution", subject_id=done["execution_id"])
    assert [event.kind for event in events.order_by("id")] == [
        "execution.started",
        "execution.succeeded",
    ]


def test_a_bad_call_is_refused_before_anything_runs(admin):
    ref = unit(admin, layer_1=SCHEMAS)
    broken = unit(admin, layer_1={"agent_api": {"input_schema": {"type": "float"}}})
    rust = publish(admin, "Rust", layer_1={"code": {"language": "rust", "content": "fn f() {}"}})
    for reply, refusal, cause in [
        (call(admin, "nothing"), (404, "SKILL_001"), "no unit"),
        (call(admin, ref, version="9.0.0"), (404, "SKILL_001"), "no version"),
        (call(admin, ref), (400, "SKILL_003"), "inputs: 'n' is a required"),
        (call(admin, ref, {"n": "2"}), (400, "SKILL_003"), "inputs.n: must fit type"),
        (call(admin, ref, {"n": 2}, args=["a"]), (400, "SKILL_003"), "for a script"),
        (call(admin, ref, script="../a.py"), (400, "SKILL_003"), "no file ../a.py"),
        (call(admin, broken), (400, "SKILL_003"), "input_schema could not be applied"),
        (call(admin, publish(admin, "Words")), (400, "no_code"), "no code"),
        (call(admin, rust), (400, "no_sandbox"), "rust"),
    ]:
        assert reply.refusal == refusal
        assert cause in reply.error["message"]
    assert not Execution.objects.exists()


@pytest.mark.parametrize(
    ("body", "code", "cause"),
    [
        ("raise ValueError('no\\0')", "SKILL_002", "ValueError: no"),
        ("return {'n': 'two'}", "SKILL_002", "outputs.n: must fit type"),
        ("x = []\nfor _ in range(70): x = [x]\nreturn x", "SKILL_002", "64 levels"),
        ("return 'a' * 10**10", "SKILL_002", "memory limit of 256 MiB"),
        ("while True: pass", "SKILL_004", "time limit of 0.3 s"),
    ],
)
def test_failing_code_is_a_400_with_a_trace(admin, body, code, cause):
    timeout = 0.3 if code == "SKILL_004" else 1000
    reply = call(admin, unit(admin, body, layer_1=SCHEMAS), {"n": 1}, timeout=timeout)
    assert reply.refusal == (400, code)
    assert cause in reply.error["message"]
    trace = admin.get(f"/executions/{reply.error['details']['execution_id']}")
    assert (trace["status"], trace["error_code"]) == ("failed", code)
    assert Execution.objects.get().timeout == min(timeout, 30)


def test_a_missing_sandbox_is_not_the_codes_failure(admin, settings):
    settings.WISHUB_BUBBLEWRAP = "off"
    ref = unit(admin, "import enum", files={"a.py": "print(1)"})
    assert (
        call(admin, ref).refusal == call(admin, ref, script="a.py").refusal == (400, "no_sandbox")
    )
    with pytest.raises(HubError, match="WISHUB_BUBBLEWRAP"):
        services.execute(actor=SYSTEM, ref=ref, inputs={})
    with pytest.raises(HubError, match="WISHUB_BUBBLEWRAP"):
        services.try_out(Unit.objects.get().head, {})


def test_secrets_are_whole_for_the_caller_and_masked_for_all_others(admin, agent):
    ref = unit(admin, "print(inputs['t'])\nreturn [inputs['t'], len(inputs['t'])]")
    done = call(agent, ref, {"t": TOKEN}).data
    assert done["outputs"] == [TOKEN, 40]
    path = f"/executions/{done['execution_id']}"
    replayed = admin.post(f"{path}/replay")
    assert (replayed["same"], replayed["outputs"][1]) == (True, 40)
    stored = [*Execution.objects.values(), *Event.objects.values()]
    assert TOKEN not in json.dumps([admin.get(path), replayed, stored], default=str)


def test_a_namespace_hides_its_units_executions(admin, agent):
    admin.post("/namespaces", name="private", readers=["person:admin"])
    ref, outsider = unit(admin, namespace="private"), admin.new_person("operator")
    path = f"/executions/{call(admin, ref, {'n': 1}).data['execution_id']}"
    for caller in outsider, agent:
        assert call(caller, ref, {"n": 1}).refusal == (404, "SKILL_001")
        assert caller.request("GET", path).status == 404
        assert caller.request("POST", f"{path}/replay").status == 404
        assert caller.get("/executions")["total"] == 0


def test_an_agent_reaches_the_network_only_through_the_gate(admin, agent, site, settings):
    settings.WISHUB_EGRESS_HOSTS = [site.host]
    policy = {"egress_policy": "restricted", "egress_hosts": [site.host]}
    ref, inputs = unit(admin, FETCH, layer_1=policy), {"url": site.url}
    assert "through the gate" in call(agent, ref, inputs).error["message"]
    draft = agent.put(f"/wisunits/{ref}", updates={"tags": ["mine"]})["version_id"]
    gated = {"actor": Caller("agent", agent.name), "ref": ref, "inputs": inputs, "gated": True}
    assert "A draft" in services.execute(**gated, version=draft).error
    assert "A draft" in call(admin, ref, inputs, version=draft).error["message"]
    assert not site.seen

    assert services.execute(**gated).whole_outputs() == '{"count": 1}'
    assert call(admin, ref, inputs).data["egress_policy"] == "restricted"


def test_the_strictest_stated_policy_holds(admin):
    for fields, policy in [
        ({}, "blocked"),
        ({"egress_policy": "open"}, "open"),
        ({"egress_policy": "open", "layer_1": {"egress_policy": "restricted"}}, "restricted"),
        ({"egress_policy": "open", "metadata": {"egress_policy": ["all"]}}, "blocked"),
    ]:
        assert services.egress_of(Unit.objects.get(pk=unit(admin, **fields)).head) == policy


def test_a_replay_repeats_the_clock_the_seed_and_the_answers(admin, site, settings):
    settings.WISHUB_EGRESS_HOSTS = [site.host]
    body = """
        import datetime, random, time
        now = [time.time_ns(), str(datetime.datetime.now()), str(datetime.date.today())]
        return [now, random.random(), fetch(inputs['url'], 'POST')['text']]
    """
    ref = unit(admin, body, egress_policy="open")
    first = call(admin, ref, {"url": site.url}).data
    assert (len(first["clock"]), first["requests"][0]["response"]["status"]) == (3, 200)
    admin.put(f"/wisunits/{ref}", updates={"layer_1": layer("return 'new'")})
    again = admin.post(f"/executions/{first['execution_id']}/replay")
    assert (again["same"], again["outputs"]) == (True, first["outputs"])
    assert (again["replay_of"], len(site.seen)) == (first["execution_id"], 1)


@pytest.mark.needs("bubblewrap")
def test_a_replay_says_what_differs(admin):
    first = call(admin, unit(admin, "import uuid\nreturn str(uuid.uuid4())")).data
    again = admin.post(f"/executions/{first['execution_id']}/replay")
    assert (again["same"], again["differences"]) == (False, ["outputs"])


@pytest.mark.needs("bubblewrap")
def test_a_skills_script_runs_under_the_policy_in_its_front_matter(admin, site, settings):
    settings.WISHUB_EGRESS_HOSTS = [site.host]
    policy = f"egress_policy: restricted\negress_hosts: ['{site.host}']\nname:"
    text = "import sys, urllib.request as u\nprint(input(), u.urlopen(sys.argv[1]).read().decode())"
    files = {"SKILL.md": skill_md().replace("name:", policy), "scripts/get.py": text}
    ref = upload(admin, files)[0]["wisunit_id"]
    assert "scripts/get.py" in call(admin, ref).error["message"]
    done = call(admin, ref, {"a": 1}, script="scripts/get.py", args=[site.url]).data
    assert done["outputs"] == {"exit_code": 0, "stdout": '{"a": 1} {"count": 1}\n'}
    assert admin.post(f"/executions/{done['execution_id']}/replay")["same"]
    failed = call(admin, ref, script="scripts/get.py", stdin="a").error
    assert (failed["code"], failed["details"]["outputs"]["exit_code"]) == ("SKILL_002", 1)
    assert "IndexError" in failed["details"]["logs"]


def test_hooks_hear_of_executions_but_not_of_replays_or_trials(admin, monkeypatch):
    monkeypatch.setattr(hooks, "finished", [(heard := []).append])
    ref, run_id = unit(admin, layer_1=SCHEMAS), uuid.uuid4()
    done = services.execute(actor=SYSTEM, ref=ref, inputs={"n": 1}, run_id=run_id)
    admin.post(f"/executions/{done.pk}/replay")
    version = Unit.objects.get().head
    assert services.try_out(version, {"n": 4}).outputs == {"n": 8}
    assert services.try_out(version, {}).error_code == "SKILL_003"
    assert [(each.pk, each.status, each.run_id) for each in heard] == [
        (done.pk, "succeeded", run_id)
    ]
    assert Execution.objects.count() == 2


def test_an_offline_trial_has_no_network(admin, site, settings):
    settings.WISHUB_EGRESS_HOSTS = [site.host]
    version = Unit.objects.get(pk=unit(admin, FETCH, egress_policy="open")).head
    offline = services.try_out(version, {"url": site.url}, offline=True)
    assert (offline.ok, offline.requests[0]["refused"], site.seen) == (False, True, [])
    assert services.try_out(version, {"url": site.url}).ok


def test_an_execution_whose_process_died_fails_once(admin):
    version = Unit.objects.get(pk=unit(admin)).head
    left = Execution(unit=version.unit, version=version, timeout=30, egress="blocked")
    traces.begin(left, SYSTEM, [{}, [], ""])
    traces.end_abandoned()
    assert admin.get(f"/executions/{left.pk}")["status"] == "pending"
    with later(seconds=21):
        traces.end_abandoned()
    assert not traces.leave_queue(left)
    ended = traces.finish(left, Result(outputs=1))
    assert (ended.status, ended.error_code, ended.outputs) == ("failed", "SKILL_999", None)
    assert admin.request("POST", f"/executions/{left.pk}/replay").refusal == (409, "no_trace")
