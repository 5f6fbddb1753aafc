"""Against a real OpenID Connect provider, on loopback."""

import re
from contextlib import ExitStack

import httpx
import pytest
from django.test import Client

from apps.accounts.models import User
from apps.accounts.variables import GroupMap, Issuer
from tests.support.clock import later
from tests.support.hub import PASSWORD
from tests.support.provider import CLIENT_ID, CLIENT_SECRET, DISCOVERY, Provider, new_key


class Visited(Provider):
    def visit(self, browser, sub="s-1", *, tamper=lambda address: address, **claims):
        """The address at the hub that the provider sends the browser back to."""
        self.person = sub and {"sub": sub} | claims
        self.asked = tamper(browser.get("/sign-in/sso?next=/runs").url)
        return self.http.get(self.asked).headers["Location"]

    def sign_in(self, sub="s-1", **options):
        browser = Client()
        return browser.get(self.visit(browser, sub, **options))


@pytest.fixture(scope="module")
def running():
    provider = Visited("http://testserver/sign-in/sso/callback")
    with httpx.Client(trust_env=False, timeout=60) as provider.http:
        yield provider
    provider.close()


@pytest.fixture
def provider(running, admin, settings, monkeypatch):
    from apps.accounts.provider import _client

    _client.cache_clear()
    running.changes.clear()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    settings.WISHUB_OIDC_ISSUER = running.url
    settings.WISHUB_OIDC_CLIENT_ID = CLIENT_ID
    settings.WISHUB_OIDC_CLIENT_SECRET = CLIENT_SECRET
    settings.WISHUB_OIDC_ROLES = {"staff": ["viewer"], "it": ["admin"], "sre": ["operator"]}
    settings.WISHUB_OIDC_GROUPS = {"sre": ["on-call"]}
    return running


def refused(response, words, status):
    assert response.status_code == status
    assert words in re.search('role="alert">(.*?)<', response.text)[1]
    assert response.client.get("/runs").status_code == 302


def test_signing_in_makes_a_person_who_follows_their_groups(provider, admin, events):
    assert 'href="/sign-in/sso?next=%2Fruns"' in Client().get("/sign-in?next=/runs").text
    claims = {"preferred_username": "pat", "email": "pat@example.com"}
    reply = provider.sign_in(groups=["staff", "sre", "other"], **claims)

    assert (reply.url, reply.client.get("/runs").status_code) == ("/runs", 200)
    assert "code_challenge_method=S256" in provider.asked
    pat = admin.get("/people/pat")
    assert (pat["roles"], pat["groups"]) == (["viewer", "operator"], ["on-call"])
    assert (pat["email"], pat["issuer"]) == ("pat@example.com", provider.url)
    assert events("person.signed_in")[0].data["way"] == "sso"
    with later(hours=13):
        assert reply.client.get("/runs").status_code == 302

    admin.patch("/people/pat", groups=["on-call", "by-hand"])
    provider.sign_in(
        groups="staff", preferred_username="new", email="x@a.example", email_verified=False
    )
    pat = admin.get("/people/pat")
    assert (pat["roles"], pat["groups"], pat["email"]) == (["viewer"], ["by-hand"], claims["email"])
    assert User.objects.count() == 2


def test_a_name_or_an_address_links_to_nobody(provider, admin):
    admin.patch("/people/admin", email="admin@example.com")
    for sub, name in ("a", "Admin"), ("b", "admin"), ("c", "system"), ("d", "<b>/ ?"):
        provider.sign_in(sub, groups=["staff"], preferred_username=name, email="admin@example.com")
    made = User.objects.exclude(identity=None).order_by("pk")
    assert [user.username for user in made] == ["Admin-2", "admin-3", "system-2", "b"]
    assert admin.get("/people/admin")["roles"] == ["admin"]


@pytest.mark.once
def test_the_same_subject_at_another_issuer_is_someone_else(provider):
    provider.sign_in(groups=["staff"])
    identity = User.objects.get(username="s-1").identity
    identity.issuer = "https://earlier.example"
    identity.save()
    provider.sign_in(groups=["staff"])
    assert User.objects.filter(username="s-1-2").exists()


def test_without_a_mapped_role_nobody_gets_in_or_stays_in(provider, admin, events):
    refused(provider.sign_in(groups=["other"]), "None of your groups", 403)
    refused(provider.sign_in(), "sent no “groups” claim", 403)
    assert User.objects.count() == 1
    assert events("person.sign_in_refused")[0].data["groups"] == ["other"]

    earlier = provider.sign_in(groups=["it"]).client
    key = admin.as_key(admin.post("/people/s-1/keys")["key"])
    refused(provider.sign_in(groups=[]), "None of your groups", 403)
    assert (earlier.get("/runs").status_code, key.request("GET", "/me").status) == (302, 401)


@pytest.mark.once
def test_a_deactivated_person_stays_out(provider, signed_in):
    provider.sign_in(groups=["staff"])
    signed_in.post("/people/s-1", {"is_active": "false"})
    refused(provider.sign_in(groups=["it"]), "deactivated", 403)


@pytest.mark.once
def test_a_local_admin_remains_and_the_provider_has_the_say_over_its_people(provider, admin):
    browser = provider.sign_in(groups=["it"]).client
    assert admin.request("PATCH", "/people/admin", {"is_active": False}).refusal[1] == "last_admin"
    assert admin.request("PATCH", "/people/s-1", {"roles": ["viewer"]}).status == 409
    assert browser.post("/people/s-1/password", {"password": PASSWORD}).status_code == 409


@pytest.mark.once
def test_it_cannot_spend_the_set_up_link(provider):
    User.objects.all().delete()
    refused(provider.sign_in(groups=["it"]), "first admin", 403)
    assert not User.objects.exists()


@pytest.mark.once
@pytest.mark.parametrize(("required", "lands"), [("local", "/runs"), ("everyone", "/sign-in/code")])
def test_a_second_factor_after_it(provider, settings, required, lands):
    settings.WISHUB_TWO_FACTOR = required
    assert provider.sign_in(groups=["staff"]).url == lands


@pytest.mark.once
def test_groups_may_be_nested_or_only_in_the_user_info(provider, settings):
    settings.WISHUB_OIDC_GROUPS_CLAIM = "realm.roles"
    assert provider.sign_in(realm={"roles": ["staff"]}).url == "/runs"
    provider.changes["/userinfo"] = lambda info: info | {"realm.roles": ["staff"]}
    assert provider.sign_in().url == "/runs"


@pytest.mark.once
def test_an_answer_counts_once_and_only_in_the_browser_that_asked(provider):
    browser = Client()
    back = provider.visit(browser, groups=["staff"])
    refused(Client().get(back), "another browser", 401)
    assert browser.get(back).url == "/runs"
    assert browser.get(back).status_code == 401
    forged = Client().get("/sign-in/sso/callback?error=e&error_description=Call+this+number")
    assert "Call this number" not in forged.text


@pytest.mark.once
def test_an_id_token_that_is_not_for_this_sign_in_is_refused(provider, events, monkeypatch):
    def other_challenge(address):
        return re.sub("code_challenge=.", "code_challenge=~", address)

    refused(provider.sign_in(groups=["it"], tamper=other_challenge), "invalid_grant", 401)
    for claim, value in ("nonce", "n"), ("aud", "a"), ("iss", "https://other.example"), ("exp", 1):
        refused(provider.sign_in(groups=["it"], **{claim: value}), claim, 401)
    monkeypatch.setattr(provider, "signing_key", new_key())
    refused(provider.sign_in(groups=["it"]), "signature", 401)
    provider.changes["/token"] = lambda t: {k: t[k] for k in t.keys() - {"id_token"}}
    refused(provider.sign_in(groups=["it"]), "no ID token", 401)
    assert (User.objects.count(), len(events("person.sign_in_failed"))) == (1, 7)


@pytest.mark.once
def test_the_providers_errors_are_named(provider, settings):
    refused(provider.sign_in(None), "did not let you in", 401)
    settings.WISHUB_OIDC_CLIENT_SECRET = "wrong"
    refused(provider.sign_in(groups=["it"]), "invalid_client", 401)

    for change, words, status in (
        (lambda document: document | {"issuer": "https://other.example"}, "does not match", 401),
        (lambda document: [], "not OpenID Connect", 503),
    ):
        provider.changes[DISCOVERY], settings.WISHUB_OIDC_CLIENT_ID = change, words
        refused(Client().get("/sign-in/sso"), words, status)
    settings.WISHUB_OIDC_ISSUER = f"{provider.url}/nothing-here"
    reply = Client().get("/sign-in/sso")
    refused(reply, "cannot be reached", 503)
    assert 'action="/sign-in"' in reply.text


@pytest.mark.once
def test_a_provider_that_hangs_gets_only_some_of_the_threads(provider, settings):
    from apps.accounts.provider import _talking

    with ExitStack() as waiting:
        for _ in range(settings.WISHUB_THREADS // 2):
            waiting.enter_context(_talking())
        refused(Client().get("/sign-in/sso"), "slow to answer", 503)
    assert provider.sign_in(groups=["staff"]).url == "/runs"


@pytest.mark.once
def test_without_a_provider_there_is_no_button(db, client):
    assert "/sign-in/sso" not in client.get("/sign-in").text
    assert client.get("/sign-in/sso").status_code == 404


def test_its_settings_are_checked():
    roles, issuer = GroupMap("", allowed=("admin",)), Issuer(("https", "http"))
    assert roles.parse('{"CN=IT, O=Org": "admin"}') == {"CN=IT, O=Org": ["admin"]}
    assert issuer.parse("https://id.example/") == "https://id.example"
    bad = [(roles, '{"it": "root"}'), (roles, "[]"), (GroupMap(""), '{"it": ["two words"]}')]
    for kind, text in [*bad, (issuer, "http://id.example")]:
        with pytest.raises(ValueError, match=r"^$"):
            kind.parse(text)
