from datetime import timedelta

import pytest
from django.contrib.admin import FieldListFilter, site
from django.utils import timezone

from apps.accounts import sign_in, tasks
from apps.accounts.models import OneTimeLink, PersonKey, SignInAttempt, User
from tests.support.clock import later
from tests.support.hub import PASSWORD


def attempt(client, password, name="admin", address="127.0.0.1", to="/sign-in"):
    return client.post(to, {"username": name, "password": password}, REMOTE_ADDR=address)


def test_keys_are_hashed_and_can_expire_or_be_revoked(admin):
    soon = (timezone.now() + timedelta(hours=1)).isoformat()
    made = admin.post("/people/admin/keys", name="ci", expires_at=soon)
    key = admin.as_key(made["key"])
    assert made["key"] not in str(PersonKey.objects.values()) + str(admin.get("/audit"))
    with later(hours=2):
        assert key.request("GET", "/me").status == 401
    assert key.get("/me")["name"] == "admin"
    admin.delete(f"/people/admin/keys/{made['key_id']}")
    assert key.request("GET", "/me").status == 401


def test_a_key_follows_its_persons_roles(admin):
    person = admin.new_person("admin")
    admin.patch(f"/people/{person.name}", roles=["viewer"])
    assert person.request("GET", "/people").status == 403
    admin.patch(f"/people/{person.name}", is_active=False)
    assert person.request("GET", "/me").status == 401


@pytest.mark.parametrize("change", [{"roles": ["viewer"]}, {"is_active": False}])
def test_the_last_admin_stays(admin, change):
    assert admin.request("PATCH", "/people/admin", change).refusal == (409, "last_admin")


@pytest.mark.parametrize(
    ("person", "status"),
    [
        ({"name": "ADMIN"}, 409),
        ({"name": "System"}, 400),
        ({"roles": []}, 400),
        ({"password": "password"}, 400),
    ],
)
def test_bad_people(admin, person, status):
    body = {"name": "new", "roles": ["viewer"]} | person
    assert admin.request("POST", "/people", body).status == status


def test_ten_failures_a_minute_close_a_name_from_every_address(admin, client):
    assert {attempt(client, "wrong", address=f"127.0.0.{n}").status_code for n in range(10)} == {
        401
    }
    refused = attempt(client, PASSWORD, address="127.0.0.99")
    assert refused.status_code == 429
    assert b"10 a minute" in refused.content
    with later(seconds=61):
        assert attempt(client, PASSWORD).status_code == 302


def test_one_address_cannot_try_name_after_name(admin, client, settings):
    settings.WISHUB_SIGN_IN_FAILURES = 1
    statuses = [attempt(client, "wrong", name=f"guess{n}").status_code for n in range(6)]
    assert statuses == [401] * 5 + [429]
    assert "guess" not in str(admin.get("/audit"))


def test_the_admins_form_is_no_way_round_the_throttle(admin, client):
    assert attempt(client, PASSWORD, to="/admin/login/").url == "/sign-in"
    assert client.get("/").status_code == 302


@pytest.mark.once
def test_the_admin_has_no_password_form_or_sign_out_of_its_own(signed_in, events):
    form = {"old_password": PASSWORD} | {f"new_password{n}": "another-long-one" for n in (1, 2)}
    assert signed_in.post("/admin/password_change/", form).status_code == 405
    assert signed_in.get("/admin/password_change/").url == "/people/admin"
    assert signed_in.post("/admin/logout/").url == "/sign-in"
    assert len(events("person.signed_out")) == 1
    assert signed_in.get("/").status_code == 302


@pytest.mark.once
def test_the_admin_refuses_filters_and_ids_that_its_pages_do_not_offer(signed_in):
    for query in "password__startswith=p", "roles__contains=a", "is_active__regex=(":
        assert signed_in.get(f"/admin/accounts/user/?{query}").status_code == 400
    for model, action in ("user", "deactivate"), ("token", "revoke"):
        for chosen in "x", "9" * 30:
            form = {"action": action, "_selected_action": chosen}
            assert signed_in.post(f"/admin/accounts/{model}/", form).status_code == 400


@pytest.mark.once
def test_the_admin_takes_every_filter_that_its_pages_offer(signed_in):
    request = signed_in.get("/admin/").wsgi_request
    for model, listing in site._registry.items():
        for offered in listing.list_filter:
            name, kind = (offered, FieldListFilter.create) if isinstance(offered, str) else offered
            made = kind(model._meta.get_field(name), request, {}, model, listing, field_path=name)
            for lookup in made.expected_parameters():
                assert listing.lookup_allowed(lookup, "1", request), (model, lookup)


@pytest.mark.parametrize(
    ("to", "lands"), [("/runs", "/runs"), ("//example.com", "/"), ("inbox", "/")]
)
def test_signing_in_leads_only_to_our_pages(admin, client, to, lands):
    assert attempt(client, PASSWORD, to=f"/sign-in?next={to}").url == lands


def test_the_first_admin_is_set_up_once(db, client):
    link, other = (f"/set-up/{sign_in.make_link(None)}" for _ in range(2))
    assert attempt(client, PASSWORD, to="/set-up/guess").status_code == 404
    assert attempt(client, "short", to=link).status_code == 400
    assert attempt(client, PASSWORD, to=link).url == "/"
    assert client.get("/people").status_code == 200
    assert attempt(client, PASSWORD, name="second", to=other).status_code == 404


def test_a_sign_in_link_works_once(admin, client):
    link = f"/sign-in/{sign_in.make_link(User.objects.get())}"
    assert client.get(link, follow=True).redirect_chain == [("/", 302)]
    client.post("/sign-out")
    assert client.get(link).status_code == 404


def test_what_has_expired_is_forgotten(admin, client):
    attempt(client, "wrong")
    sign_in.make_link(None)
    tasks.forget_expired()
    assert (SignInAttempt.objects.count(), OneTimeLink.objects.count()) == (1, 1)
    with later(days=2):
        tasks.forget_expired()
    assert (SignInAttempt.objects.count(), OneTimeLink.objects.count()) == (0, 0)
