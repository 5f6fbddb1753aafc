from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts import services, tasks
from apps.accounts.models import Token
from apps.core.access import SYSTEM
from tests.support.clock import later
from tests.support.hub import PASSWORD

LOGIN = {"username": "admin", "password": PASSWORD}


@pytest.fixture
def nobody(admin):
    return admin.as_key("")


def status(api, pair):
    return api.as_key(pair["access_token"]).request("GET", "/me").status


def refresh(api, pair):
    return api.request("POST", "/auth/refresh", {"refresh_token": pair["refresh_token"]})


def test_a_token_is_short_lived_and_refreshing_has_an_end(admin, nobody, events):
    pair = nobody.post("/auth/token", **LOGIN)
    assert (pair["expires_in"], pair["token_type"], pair["scopes"]) == (900, "Bearer", None)
    assert admin.as_key(pair["access_token"]).get("/people")["total"] == 1
    assert admin.as_key(pair["refresh_token"]).request("GET", "/me").status == 401
    stored = str(Token.objects.values()) + str(admin.get("/audit"))
    assert pair["access_token"] not in stored
    assert pair["refresh_token"] not in stored
    with later(hours=23, minutes=55):
        assert status(nobody, pair) == 401
        pair = refresh(nobody, pair).data
        assert status(nobody, pair) == 200
        assert pair["expires_in"] <= 300
    with later(hours=24, seconds=1):
        assert refresh(nobody, pair).refusal == (401, "AUTH_001")
        tasks.forget_expired()
    assert not Token.objects.exists()
    assert [len(events(f"token.{kind}")) for kind in ("issued", "refreshed")] == [1, 1]


def test_a_refresh_token_that_comes_twice_ends_its_family(nobody, events):
    first, unrelated = (nobody.post("/auth/token", **LOGIN) for _ in range(2))
    second = refresh(nobody, first).data
    assert [status(nobody, pair) for pair in (first, second)] == [200, 200]
    assert refresh(nobody, first).error["details"] == {"reason": "reused"}
    assert [status(nobody, pair) for pair in (first, second, unrelated)] == [401, 401, 200]
    assert refresh(nobody, second).status == 401
    assert len(events("token.reused")) == 1


@pytest.mark.once
@pytest.mark.parametrize("source", ["password", "key"])
@pytest.mark.parametrize("end", ["password", "deactivation", "sign-out", "revoke", "admin"])
def test_what_ends_a_token(signed_in, admin, nobody, source, end):
    person = admin.new_person("viewer", name="pat", password=PASSWORD)
    credentials = {"api_key": person.key} if source == "key" else LOGIN | {"username": "pat"}
    pair = nobody.post("/auth/token", **credentials)
    assert status(nobody, pair) == 200
    if end == "password":
        services.set_password(actor=SYSTEM, name="pat", password="another-long-one")
    elif end == "deactivation":
        admin.patch("/people/pat", is_active=False)
        admin.patch("/people/pat", is_active=True)
    elif end == "sign-out":
        person.post("/people/pat/sign-out")
    elif end == "revoke":
        nobody.post("/auth/revoke", token=pair["refresh_token"])
    else:
        form = {"action": "revoke", "_selected_action": Token.objects.get().pk}
        signed_in.post("/admin/accounts/token/", form)
    assert (status(nobody, pair), refresh(nobody, pair).status) == (401, 401)
    assert person.get("/me")["name"] == "pat"


@pytest.mark.once
def test_a_token_revoked_while_its_agent_is_deactivated_stays_revoked(admin, agent, nobody):
    pair = agent.post("/auth/token")
    admin.patch(f"/agents/{agent.name}", is_active=False)
    nobody.post("/auth/revoke", token=pair["access_token"])
    admin.patch(f"/agents/{agent.name}", is_active=True)
    assert (status(nobody, pair), refresh(nobody, pair).status) == (401, 401)


def test_a_token_has_no_more_life_or_rights_than_its_key(admin, nobody):
    soon = (timezone.now() + timedelta(minutes=10)).isoformat()
    person = admin.new_person("admin").name
    made = admin.post(f"/people/{person}/keys", expires_at=soon, scopes=["people:write"])
    key = admin.as_key(made["key"])
    assert key.request("POST", "/auth/token", {"scopes": ["runs:read"]}).status == 403
    assert key.post("/auth/token")["scopes"] == ["people:read", "people:write"]
    pair = refresh(nobody, key.post("/auth/token", scopes=["people:read"])).data
    assert pair["expires_at"] == pair["refresh_expires_at"] == made["expires_at"]

    token = admin.as_key(pair["access_token"])
    assert token.request("PATCH", f"/people/{person}", {}).refusal == (403, "insufficient_scope")
    assert token.get("/people")["total"] == 2
    admin.patch(f"/people/{person}", roles=["viewer"])
    assert token.request("GET", "/people").refusal == (403, "forbidden")
    admin.post(f"/people/{person}/keys/{made['key_id']}/rotate", overlap_seconds=0)
    assert (status(nobody, pair), refresh(nobody, pair).status) == (401, 401)


@pytest.mark.once
def test_a_token_cannot_prolong_itself(admin, nobody):
    token = admin.as_key(nobody.post("/auth/token", **LOGIN)["access_token"])
    assert token.request("POST", "/auth/token").refusal == (401, "AUTH_002")
    assert token.request("POST", "/people/admin/keys").status == 403
    body = {"name": "new", "roles": ["admin"], "password": PASSWORD}
    assert token.request("POST", "/people", body).status == 403
    assert token.new_agent().get("/me")["type"] == "agent"


@pytest.mark.once
def test_refusals(nobody):
    for path, body, refusal in (
        ("token", LOGIN | {"password": "wrong"}, (401, "AUTH_002")),
        ("token", LOGIN | {"username": "nobody"}, (401, "AUTH_002")),
        ("token", {"api_key": "whu_é"}, (401, "AUTH_002")),
        ("token", {"method": "plugin"}, (404, "AUTH_003")),
        ("token", {}, (400, "invalid_request")),
        ("token", [], (400, "invalid_request")),
        ("token", {"username": "admin"}, (400, "invalid_request")),
        ("token", LOGIN | {"api_key": "k"}, (400, "invalid_request")),
        ("token", LOGIN | {"username": "a\x00"}, (400, "invalid_request")),
        ("token", {"api_key": "\ud800"}, (400, "invalid_request")),
        ("token?password=p", LOGIN, (400, "invalid_request")),
        ("refresh", {"refresh_token": "guess"}, (401, "AUTH_002")),
        ("revoke", {}, (400, "invalid_request")),
    ):
        assert nobody.request("POST", f"/auth/{path}", body).refusal == refusal, body


@pytest.mark.once
def test_it_shares_the_forms_throttle(nobody, client, settings):
    settings.WISHUB_SIGN_IN_FAILURES = 1
    client.post("/sign-in", LOGIN | {"password": "wrong"})
    assert nobody.request("POST", "/auth/token", LOGIN).status == 429


@pytest.mark.once
def test_tokens_are_masked_like_keys(admin, run):
    pair = admin.post("/auth/token")
    run.note("log", text=f"Got {pair['access_token']} and {pair['refresh_token']}")
    shown = str(admin.get(f"/runs/{run.id}/events"))
    assert "Got" in shown
    assert pair["access_token"] not in shown
    assert pair["refresh_token"] not in shown
