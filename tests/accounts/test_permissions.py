"""May X do Y?"""

import pytest
from django.db import transaction

from apps.accounts import permissions
from tests.support.units import document, publish


def may(asker, resource, permission, **more):
    body = {"resource": resource, "permission": permission} | more
    return asker.request("POST", "/auth/check", body)


@pytest.mark.once
def test_each_answer_is_what_the_real_request_meets(admin, agent, run):
    callers = {role: admin.new_person(role) for role in ("viewer", "operator", "approver", "admin")}
    callers |= {"writer": admin.new_person("operator", groups=["g"])}
    callers |= {"own": agent, "other": admin.new_agent()}
    readers = [f"agent:{agent.name}", f"person:{callers['operator'].name}"]
    admin.post("/namespaces", name="closed", readers=readers, writers=["group:g"])
    unit = publish(admin, "notes", namespace="closed")
    approval = run.propose("delete_file")["approval_id"]
    viewer, decision = callers["viewer"].name, {"decision": "approve", "revision": 1}
    real = {
        (f"unit:{unit}", "read"): ("GET", f"/wisunits/{unit}"),
        (f"unit:{unit}", "write"): ("PUT", f"/wisunits/{unit}", {"updates": {"tags": ["t"]}}),
        (f"unit:{unit}", "delete"): ("DELETE", f"/wisunits/{unit}"),
        ("namespace:closed", "read"): ("GET", f"/wisunits/{unit}"),
        ("namespace:closed", "write"): ("POST", "/wisunits", document("new", namespace="closed")),
        ("namespace:closed", "admin"): ("PATCH", "/namespaces/closed", {}),
        (f"agent:{agent.name}", "read"): ("GET", f"/agents/{agent.name}"),
        (f"agent:{agent.name}", "write"): ("PATCH", f"/agents/{agent.name}", {}),
        (f"agent:{agent.name}", "admin"): ("PUT", f"/trust/{agent.name}", {"level": "auto"}),
        (f"run:{run.id}", "read"): ("GET", f"/runs/{run.id}"),
        (f"run:{run.id}", "write"): (
            "POST",
            f"/runs/{run.id}/events",
            {"kind": "log", "text": "t"},
        ),
        (f"run:{run.id}", "admin"): ("POST", f"/runs/{run.id}/control", {"command": "pause"}),
        (f"approval:{approval}", "read"): ("GET", f"/approvals/{approval}"),
        (f"approval:{approval}", "write"): ("POST", f"/approvals/{approval}/decision", decision),
        (f"person:{viewer}", "read"): ("GET", f"/people/{viewer}"),
        (f"person:{viewer}", "write"): ("PATCH", f"/people/{viewer}", {}),
        ("operation:people.list", "call"): ("GET", "/people"),
    }
    registered = {(kind, each) for kind, rules in permissions._rules.items() for each in rules}
    assert registered <= {(resource.partition(":")[0], each) for resource, each in real}

    for question, request in real.items():
        answers = set()
        for kind, caller in callers.items():
            who = f"agent:{caller.name}" if kind in ("own", "other") else caller.name
            granted = may(admin, *question, user_id=who).data["granted"]
            with transaction.atomic():
                reply = caller.request(*request)
                transaction.set_rollback(True)
            assert reply.status in ((200, 201) if granted else (403, 404)), (question, kind)
            answers.add(granted)
        assert answers == {True, False}, question


def test_scopes_and_deactivation_count(admin, events):
    name, question = admin.new_person("admin").name, ("operation:rules.create", "call")
    made = admin.post(f"/people/{name}/keys", scopes=["people:read"])
    assert may(admin, *question, user_id=name).data["granted"] is True
    for reply in (
        may(admin, *question, user_id=name, key_id=made["key_id"]),
        may(admin.as_key(made["key"]), *question),
    ):
        assert (reply.data["granted"], reply.data["code"]) == (False, "AUTHZ_001")
        assert "policy:write" in reply.data["reason"]
    admin.patch(f"/people/{name}", is_active=False)
    assert "deactivated" in may(admin, *question, user_id=name).data["reason"]
    assert [event.data["granted"] for event in events("access.checked")] == [True, *[False] * 3]


@pytest.mark.once
def test_refusals(admin):
    viewer = admin.new_person("viewer")
    assert may(viewer, "person:admin", "read", user_id="admin").refusal == (403, "AUTHZ_001")
    assert may(viewer, "person:admin", "read", require=True).refusal == (403, "AUTHZ_001")
    assert may(admin, "person:admin", "read", user_id="nobody").refusal == (404, "AUTHZ_002")
    for question in (
        ("planet:x", "read"),
        ("unit:x", "plugin"),
        ("operation:x", "call"),
        ("run", "read"),
    ):
        assert may(admin, *question).refusal == (404, "AUTHZ_003")
    assert may(admin, "run:x", "read").data["granted"] is False
    assert may(admin, "namespace:missing", "write").data["granted"] is False
    assert "missing" not in str(admin.get("/namespaces"))


@pytest.mark.once
def test_the_form_on_a_persons_page(signed_in, admin):
    path = f"/people/{admin.new_person('viewer').name}/check"
    form = {"kind": "operation", "permission": "call"}
    assert "Granted." in signed_in.post(path, form | {"resource": "runs.list"}).text
    assert "needs the role: Admin" in signed_in.post(path, form | {"resource": "rules.create"}).text
