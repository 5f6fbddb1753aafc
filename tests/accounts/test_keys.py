"""Scopes, expiry and rotation."""

import re
from datetime import datetime, timedelta

import pytest
from django.utils import timezone
from websockets.exceptions import ConnectionClosed

from apps.core import scopes
from tests.support.clock import later
from tests.support.hub import PASSWORD
from tests.support.routes import OPERATIONS
from tests.support.sockets import open_socket
from tests.support.units import publish

NO_SCOPE = (403, "insufficient_scope")
ID = "00000000-0000-4000-8000-000000000000"


def scoped(admin, *names, of="people/admin", **fields):
    return admin.as_key(admin.post(f"/{of}/keys", scopes=names, **fields)["key"])


def in_hours(hours):
    return (timezone.now() + timedelta(hours=hours)).isoformat()


@pytest.mark.once
def test_every_route_is_closed_to_a_key_without_its_scope(admin, agent):
    callers = [scoped(admin, "cache:read"), scoped(admin, "cache:read", of=f"agents/{agent.name}")]
    reached = set()
    for name, (verb, route) in OPERATIONS.items():
        path = "/" + re.sub("<.+?>", ID, re.sub("<int:.+?>", "1", route))
        replies = (caller.request(verb, path) for caller in callers)
        reply = next(r for r in replies if r.status != 403 or r.refusal == NO_SCOPE)
        if reply.status != 403:
            reached.add(name)
    assert reached == {"me", "cache.get", "cache.stats"}


def test_the_scopes_name_real_operations_and_reading_ones_only_read():
    assert scopes.OF_OPERATION.keys() <= OPERATIONS.keys()
    reading = [name for name, scope in scopes.OF_OPERATION.items() if scope.endswith(":read")]
    assert {name for name in reading if OPERATIONS[name][0] != "GET"} == {
        *("duplicates.check", "integrity.verify", "migrations.check", "feedback.check"),
        *("workflows.check", "rules.preview", "cache.get", "auth.check", "runs.load_unit"),
    }


@pytest.mark.once
def test_a_route_that_no_scope_lists_needs_a_key_without_scopes(admin, monkeypatch):
    widest = scoped(admin, *scopes.ALL)
    assert widest.get("/runs")["total"] == 0
    monkeypatch.delitem(scopes.OF_OPERATION, "runs.list")
    assert widest.request("GET", "/runs").refusal == NO_SCOPE
    assert admin.get("/runs")["total"] == 0


def test_writing_includes_reading_and_a_scope_adds_no_role(admin):
    writer = scoped(admin, "units:write")
    assert writer.get(f"/wisunits/{publish(writer, 'notes')}")["name"] == "notes"
    assert writer.get("/me")["scopes"] == ["units:read", "units:write"]
    assert writer.request("GET", "/runs").error["details"] == {"scope": "runs:read"}
    viewer = scoped(admin, "people:read", of=f"people/{admin.new_person('viewer').name}")
    assert viewer.request("GET", "/people").refusal == (403, "forbidden")


@pytest.mark.once
def test_the_cache_is_no_way_to_a_unit(admin):
    body = {"key": f"wisunit:{publish(admin, 'notes')}"}
    admin.post("/cache/prewarm", keys=[body["key"]], level="L1")
    assert scoped(admin, "cache:read", "units:read").request("POST", "/cache/get", body).data
    assert scoped(admin, "cache:read").request("POST", "/cache/get", body).refusal == NO_SCOPE


@pytest.mark.once
@pytest.mark.parametrize("bad", [[], ["units"], "units:read"])
def test_bad_scopes(admin, bad):
    assert admin.request("POST", "/people/admin/keys", {"scopes": bad}).status == 400


def test_a_scoped_key_makes_nothing_wider_or_longer_lived(admin):
    own = ["agents:write", "keys:write", "people:write"]
    key = scoped(admin, *own, expires_at=in_hours(1))
    me = key.get("/me")
    whole = admin.post("/people/admin/keys")["key_id"]
    for path, body in (
        ("/people/admin/keys", {"scopes": ["runs:read"]}),
        ("/people/admin/keys", {"expires_at": in_hours(2)}),
        (f"/people/admin/keys/{whole}/rotate", {}),
        ("/people", {"name": "new", "roles": ["admin"], "password": PASSWORD}),
    ):
        assert key.request("POST", path, body).refusal == NO_SCOPE, body

    (itself,) = [k["key_id"] for k in admin.get("/people/admin/keys")["items"] if k["scopes"]]
    heirs = [key.post("/people/admin/keys")["key"], key.new_agent().key]
    heirs.append(key.post(f"/people/admin/keys/{itself}/rotate")["key"])
    for heir in heirs:
        its = admin.as_key(heir).get("/me")
        assert (its["scopes"], its["expires_at"]) == (me["scopes"], me["expires_at"])


@pytest.mark.parametrize("whose", ["people/admin", "agents/worker"])
def test_rotation_overlaps_and_keeps_name_scopes_and_length_of_life(admin, events, whose):
    admin.new_agent(name="worker")
    old = admin.post(f"/{whose}/keys", name="ci", scopes=["runs:read"], expires_at=in_hours(10))
    rotate = f"/{whose}/keys/{old['key_id']}/rotate"
    with later(hours=5):
        new = admin.post(rotate, overlap_seconds=3600)
        assert admin.request("POST", rotate).refusal == (409, "key_ended")
    assert (new["name"], new["scopes"]) == ("ci", ["runs:read"])
    life = datetime.fromisoformat(new["expires_at"]) - timezone.now()
    assert round(life / timedelta(hours=1)) == 15
    for hours, statuses in (5.5, [200, 200]), (6.5, [401, 200]):
        with later(hours=hours):
            replies = [admin.as_key(each["key"]).request("GET", "/runs") for each in (old, new)]
            assert [reply.status for reply in replies] == statuses
    (event,) = events("key.rotated")
    assert (event.subject_id, event.data["replaced_by"]) == (old["key_id"], new["key_id"])


@pytest.mark.once
def test_an_overlap_never_lengthens_a_key_and_a_far_expiry_rotates(admin):
    old = admin.post("/people/admin/keys", expires_at=in_hours(1))
    admin.post(f"/people/admin/keys/{old['key_id']}/rotate")
    assert admin.as_key(old["key"]).get("/me")["expires_at"] == old["expires_at"]
    far = admin.post("/people/admin/keys", expires_at="9999-12-31T23:59:59Z")
    with later(days=1):
        assert admin.post(f"/people/admin/keys/{far['key_id']}/rotate")["expires_at"] > "9999"


@pytest.mark.once
def test_the_page_and_the_admin_issue_and_rotate(signed_in, admin):
    def shown(response):
        return admin.as_key(re.search(r"whu_[\w-]{43}", response.text)[0])

    def newest():
        return admin.get("/people/admin/keys")["items"][0]["key_id"]

    first = shown(signed_in.post("/people/admin/keys", {"scopes": ["runs:read"]}))
    second = shown(signed_in.post(f"/people/admin/keys/{newest()}/rotate", {"overlap_seconds": 0}))
    form = {"action": "rotate", "_selected_action": newest()}
    third = shown(signed_in.post("/admin/accounts/personkey/", form))
    assert first.request("GET", "/me").status == 401
    assert second.get("/me")["scopes"] == third.get("/me")["scopes"] == ["runs:read"]


def test_a_token_and_its_scopes_on_the_socket_and_on_mcp(hub):
    def mcp(caller, method, **params):
        headers = {"Authorization": f"Bearer {caller.key}", "Accept": "application/json"}
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return hub.http.post("/mcp", json=body, headers=headers)

    def token(*names):
        return hub.api(agent.post("/auth/token", scopes=names)["access_token"])

    agent = hub.admin.new_agent()
    reader, runner, run = token("units:read"), token("runs:read"), agent.start_run()
    search = {"name": "wishub_search", "arguments": {"query": "logs"}}
    assert "structuredContent" in mcp(reader, "tools/call", **search).json()["result"]
    assert "resources" in mcp(reader, "resources/list").json()["result"]
    for refused in (
        mcp(runner, "tools/call", **search),
        mcp(runner, "resources/list"),
        mcp(reader, "tools/call", name="wishub_propose"),
        mcp(reader, "tools/call", name="wishub_feedback"),
    ):
        assert "insufficient_scope" in refused.text

    with open_socket(hub.socket_url, reader) as one, open_socket(hub.socket_url, runner) as other:
        stream = {"stream": f"runs/{run.id}"}
        assert other.ask("runs.list")["payload"]["total"] == 1
        assert other.ask("subscribe", **stream)["type"] == "response"
        for reply in one.ask("runs.list"), one.ask("subscribe", **stream):
            assert reply["payload"]["code"] == "insufficient_scope"

        hub.admin.post("/auth/revoke", token=reader.key)
        with pytest.raises(ConnectionClosed, match="4401"):
            one.take(lambda message: False)
        assert other.ask("runs.list")["type"] == "response"
        (key,) = hub.admin.get(f"/agents/{agent.name}/keys")["items"]
        hub.admin.delete(f"/agents/{agent.name}/keys/{key['key_id']}")
        with pytest.raises(ConnectionClosed, match="4401"):
            other.take(lambda message: False)
    assert mcp(runner, "resources/list").status_code == 401
