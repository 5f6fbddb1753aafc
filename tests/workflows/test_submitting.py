import json
from pathlib import Path

import pytest

from apps.audit.models import Event
from apps.workflows import references, sources
from apps.workflows.errors import Mistake
from apps.workflows.models import Workflow
from tests.support.units import publish

EXAMPLE = Path(__file__).parents[2] / "examples" / "workflow.yaml"


def test_a_mistake_is_refused_with_its_cause_by_both_routes(admin, flows):
    task, number = flows.task, {"type": "object", "properties": {"n": {"type": "number"}}}
    schemas = {"input_schema": number, "output_schema": number | {"additionalProperties": False}}
    call = {"step_id": "u", "skill_id": flows.unit("return inputs", agent_api=schemas)}
    mistakes = {
        "steps.0.agent_type: There is no agent type called x": [task("a") | {"agent_type": "x"}],
        "There is no unit nothing": [call | {"skill_id": "nothing"}],
        "has no version 9.0.0": [call | {"skill_version": "9.0.0"}],
        "no Python code": [call | {"skill_id": publish(admin)}],
        "steps.0.inputs: inputs.n": [call | {"inputs": {"n": "one"}}],
        "output has no field m. Its fields are: n": [call, task("a", x="{{u.m}}")],
        "depends_on.0: There is no step z": [task("a", "z")],
        "inputs.x.0: {{z.y}}: There is no step z": [task("a", x=["see {{z.y}}"])],
        "inputs has no field nope. Its fields are: known": [task("a", x="{{inputs.nope}}")],
        "{{a b}}: A reference looks like": [task("a", x="{{a b}}")],
        "{{a.b}: A reference looks like": [task("a", x="{{a.b}")],
        "steps.1.step_id: a is given twice": [task("a"), task("a")],
        "neither `inputs`": [task("inputs")],
        "either a skill_id or an agent_type": [task("a") | call],
        "priority: This does not go with skill_id": [call | {"priority": "low"}],
        "steps.0.colour: Unknown field": [task("a") | {"colour": 1}],
        "at least 1": [],
    }
    for cause, steps in mistakes.items():
        for path in "/workflows", "/workflows/check":
            reply = admin.request("POST", path, flows.body(*steps, inputs={"known": 1}))
            assert reply.refusal == (400, "WORKFLOW_001"), cause
            assert cause in reply.error["message"]
    assert not Workflow.objects.exists()


def test_a_cycle_is_named(admin, flows):
    steps = (
        flows.task("x"),
        flows.task("a", "b"),
        flows.task("b", n="{{c.n}}"),
        flows.task("c", "a"),
    )
    reply = admin.request("POST", "/workflows", flows.body(*steps))
    assert reply.refusal == (400, "WORKFLOW_002")
    assert "a → b → c → a" in reply.error["message"]
    itself = admin.request("POST", "/workflows", flows.body(flows.task("a", n="{{a}}")))
    assert itself.error["details"]["cycle"] == ["a", "a"]


def test_the_example_is_checked_without_storing_and_then_runs(admin, flows):
    source = EXAMPLE.read_text().replace("agent_type: hosted", f"agent_type: {flows.pool.type}")
    events = Event.objects.count()
    checked = admin.post("/workflows/check", source=source)
    assert checked["waves"] == [["draft"], ["check", "translate"], ["finish"]]
    assert (Workflow.objects.count(), Event.objects.count()) == (0, events)
    admin.post("/workflows", source=source, inputs={"product": "Other"})
    data = flows.claim()["task_data"]
    assert data["prompt"].startswith("Write short release notes for Other. Lead with: Workflows")
    assert len(data["changes"]) == 2


def test_a_mistake_in_a_file_names_its_line(admin, flows):
    start = (
        f"workflow:\n  name: W\n  steps:\n    - step_id: a\n      agent_type: {flows.pool.type}\n"
    )
    as_json = json.dumps(flows.body(flows.task("a", "z")), indent=1)
    bomb = "a: &a [x, x]\n" + "".join(f"k{n}: &a [*a, *a]\n" for n in range(40))
    for source, line, cause in [
        (start + "      inputs:\n        x: '{{z.y}}'", 7, "There is no step z"),
        (start + "      inputs:\n        x: {{a.y}}", 7, "in quotes"),
        (start + "      timeout: soon", 6, "integer"),
        (start + "      step_id: b", 6, "given twice"),
        (start + "   oops: [", 6, "not valid YAML"),
        (start + "x: \x07", 6, "not valid YAML"),
        (start + "---\nx: 1", 7, "one workflow"),
        (bomb, 2, "aliases"),
        ("x: !!python/name:len ''", 1, "tags"),
        ("x: " + "[" * 70 + "]" * 70, 1, "nested"),
        ("- a", 1, "must be a map"),
        (as_json, as_json.split("\n").index('     "z"') + 1, "There is no step z"),
    ]:
        error = admin.request("POST", "/workflows", {"source": source}).error
        assert (error["code"], error["details"]["line"]) == ("WORKFLOW_001", line), error
        assert error["message"].startswith(f"Line {line}: ")
        assert cause in error["message"]
    assert "line 2" in admin.request("POST", "/workflows", {"source": '{\n"a" 1}'}).error["message"]


def test_yaml_has_only_the_types_of_json():
    fields = sources.load("a: [no, 007, 2026-01-01, 1e999, '1', 1, -1.5, True, ~]\n1: x").fields
    assert fields == {"a": ["no", "007", "2026-01-01", "1e999", "1", 1, -1.5, True, None], "1": "x"}


def test_references_keep_types_and_are_expanded_once():
    result = {"n": 1, "rows": [{"a b": None}, "{{s.n}}"], "ok": True}

    def filled(text):
        return references.fill({"x": text}, lambda name: result, ())["x"]

    assert filled(["{{ s.n }}", "{{s}}", '{{s.rows[0]["a b"]}}', ""]) == [1, result, None, ""]
    assert filled("{{s.rows[-1]}}") == filled("{{s.rows.1}}") == "{{s.n}}"
    assert filled("{{s.ok}}/{{s.rows[1]}}/\\{{s.n}}/{{{s.n}}}") == "true/{{s.n}}/{{s.n}}/{1}"
    assert filled({"{{s.n}}": " {{s.n}}"}) == {"{{s.n}}": " 1"}
    for text, cause in [
        ("{{s.rows[2]}}", "list of 2"),
        ("{{s.n.x}}", "neither an object nor a list"),
        ("{{s}}" * 30_000, "1 MiB"),
    ]:
        with pytest.raises(Mistake, match=cause):
            filled(text)


def test_a_repeat_returns_the_workflow_and_another_cannot_have_its_id(admin, flows):
    body = flows.body(flows.task("a"), workflow_id="nightly")
    first, again = admin.post("/workflows", **body), admin.post("/workflows", **body, timeout=300)
    assert first["steps"] == again["steps"]
    assert admin.get("/tasks")["total"] == admin.get("/workflows?status=running")["total"] == 1
    for path in "/workflows", "/workflows/check":
        assert admin.request("POST", path, body | {"timeout": 5}).refusal == (
            409,
            "workflow_exists",
        )
    assert admin.request("GET", "/workflows/daily").refusal == (404, "WORKFLOW_004")


def test_units_are_pinned_and_reached_with_the_submitters_rights(admin, flows):
    unit = flows.unit("return {'v': 1}")
    flow = flows.submit({"step_id": "u", "skill_id": unit})
    code = {"language": "python", "content": "def run(inputs):\n    return {'v': 2}"}
    admin.put(f"/wisunits/{unit}", updates={"layer_1": {"code": code}})
    assert admin.post(f"/wisunits/{unit}/execute", inputs={})["outputs"] == {"v": 2}
    assert flow.advanced()["results"] == {"u": {"v": 1}}

    admin.post("/namespaces", name="closed", readers=["person:admin"])
    hidden = publish(admin, "hidden", namespace="closed", layer_1={"code": code})
    body, outsider = flows.body({"step_id": "u", "skill_id": hidden}), admin.new_person("operator")
    assert "There is no unit" in outsider.request("POST", "/workflows", body).error["message"]
    made = admin.post("/workflows", **body)
    assert outsider.request("GET", f"/workflows/{made['execution_id']}").status == 404
