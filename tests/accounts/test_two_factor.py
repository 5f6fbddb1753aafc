import re
from dataclasses import dataclass
from types import SimpleNamespace

import httpx
import pyotp
import pytest
from django.test import Client
from django.utils import timezone

from apps.accounts import services, sign_in
from apps.accounts.models import SecondFactor, User
from apps.core.access import SYSTEM
from apps.core.errors import NotAuthenticated
from apps.gateway.identity import Credentials
from tests.support.clock import later
from tests.support.hub import PASSWORD

LOGIN = {"username": "admin", "password": PASSWORD}


@dataclass
class Device:
    secret: str
    recovery: list

    def code(self):
        return pyotp.TOTP(self.secret).at(timezone.now())


def enrol(client, path, **more):
    form = client.get(path).text
    assert "<svg" in form
    device = Device(re.search('name="secret" value="(.+?)"', form)[1], [])
    reply = client.post(path, {"secret": device.secret, "code": device.code()} | more)
    device.recovery = re.findall(r"\b(?:[a-z2-7]{4}-){3}[a-z2-7]{4}\b", reply.text)
    return device


def is_in(client):
    """The pages, the admin and the socket must agree."""
    try:
        on_socket = bool(Credentials("", client.session.session_key or "").caller())
    except NotAuthenticated:
        on_socket = False
    (answer,) = {on_socket, *(client.get(p).status_code == 200 for p in ("/people", "/admin/"))}
    return answer


def halfway():
    client = Client()
    assert client.post("/sign-in?next=/runs", LOGIN).url == "/sign-in/code"
    return client


def send(client, code):
    return client.post("/sign-in/code", {"code": code})


@pytest.fixture
def device(signed_in):
    with later(minutes=-1):
        return enrol(signed_in, "/two-factor", current=PASSWORD)


def test_turning_it_on_takes_the_password_and_a_code_and_ends_other_sessions(
    signed_in, admin, events
):
    other, token = Client(), admin.post("/auth/token", **LOGIN)["access_token"]
    other.post("/sign-in", LOGIN)
    assert enrol(signed_in, "/two-factor", current="wrong").recovery == []
    assert enrol(signed_in, "/two-factor", current=PASSWORD, code="12345").recovery == []
    assert is_in(other)

    device = enrol(signed_in, "/two-factor", current=PASSWORD)

    assert len(set(device.recovery)) == 10
    assert (is_in(signed_in), is_in(other)) == (True, False)
    assert admin.as_key(token).request("GET", "/me").status == 401
    assert admin.get("/people/admin")["two_factor"] is True
    stored = str(SecondFactor.objects.values()) + str(admin.get("/audit"))
    assert device.secret not in stored
    assert device.recovery[0].replace("-", "") not in stored.replace("-", "")
    assert len(events("person.two_factor_on")) == 1


def test_each_code_works_once(device, events):
    for code in device.code(), device.recovery[0].upper():
        first, second = halfway(), halfway()
        assert not is_in(first)
        assert send(first, code).url == "/runs"
        assert send(second, code).status_code == 401
        assert (is_in(first), is_in(second)) == (True, False)
    assert events("person.recovery_code_used")[0].data == {"left": 9}
    assert [e.data for e in events("person.signed_in")] == [
        {"way": "password", "two_factor": True}
    ] * 2


@pytest.mark.once
def test_a_link_and_the_token_route_ask_for_it_too(admin, device):
    client = Client()
    assert client.get(f"/sign-in/{sign_in.make_link(User.objects.get())}").url == "/sign-in/code"
    assert not is_in(client)
    # Whoever has only the password cannot enrol a device of their own instead.
    own = Device(pyotp.random_base32(), [])
    assert (
        client.post("/sign-in/code", {"secret": own.secret, "code": own.code()}).status_code == 401
    )

    refused = admin.request("POST", "/auth/token", LOGIN).error
    assert (refused["code"], refused["details"]) == ("AUTH_001", {"reason": "code_required"})
    body = LOGIN | {"code": device.code()}
    assert admin.request("POST", "/auth/token", body).data["access_token"]
    assert admin.request("POST", "/auth/token", body).refusal == (401, "AUTH_002")


def test_wrong_codes_close_it_for_longer_and_longer(admin, device, events):
    def guess(code="é"):
        return admin.request("POST", "/auth/token", LOGIN | {"code": code})

    with later():
        assert [guess().status for _ in range(5)] == [401] * 5
        assert send(halfway(), device.code()).status_code == 429
        with later(seconds=31):
            assert guess().status == 401
            assert guess(device.code()).error["details"] == {"seconds": 60}
        with later(seconds=92):
            assert [guess(device.code()).status, guess().status, guess().status] == [200, 401, 401]
    assert len(events("person.code_refused")) == 8


@pytest.mark.once
def test_the_first_step_lapses(device):
    slow, overtaken = halfway(), halfway()
    with later(minutes=11):
        assert "took too long" in send(slow, device.code()).text
    services.set_password(actor=SYSTEM, name="admin", password="another-long-one")
    assert send(overtaken, device.code()).status_code == 401


@pytest.mark.once
def test_requiring_it_ends_what_was_had_without_it(signed_in, admin, settings):
    token = admin.as_key(admin.post("/auth/token", **LOGIN)["access_token"])
    settings.WISHUB_TWO_FACTOR = "local"
    assert not is_in(signed_in)
    assert token.request("GET", "/me").status == 401
    refused = admin.request("POST", "/auth/token", LOGIN).error
    assert refused["details"] == {"reason": "two_factor_required"}

    client = halfway()
    assert not is_in(client)
    enrol(client, "/sign-in/code")
    assert (is_in(client), is_in(signed_in)) == (True, False)


@pytest.mark.once
def test_the_first_admin_must_set_it_up_too(db, client, settings):
    settings.WISHUB_TWO_FACTOR = "everyone"
    assert client.post(f"/set-up/{sign_in.make_link(None)}", LOGIN).url == "/sign-in/code"
    assert not is_in(client)


@pytest.mark.once
def test_new_recovery_codes_and_turning_it_off_take_a_code(signed_in, device):
    def change(code, do):
        return signed_in.post("/two-factor/change", {"code": code, "do": do})

    assert change("", "renew").status_code == 401
    new = re.search(r"<pre>(\S+)", change(device.code(), "renew").text)[1]
    assert change(device.recovery[0], "turn_off").status_code == 401
    assert change(new, "turn_off").status_code == 302
    assert Client().post("/sign-in", LOGIN).url == "/"


@pytest.mark.once
def test_another_admin_resets_it(signed_in, admin, device, events):
    assert admin.request("DELETE", "/people/admin/two-factor").status == 403
    other = admin.new_person("admin")
    assert other.delete("/people/admin/two-factor")["two_factor"] is False
    assert not is_in(signed_in)
    assert Client().post("/sign-in", LOGIN).url == "/"
    assert events("person.two_factor_reset")[0].actor == other.name


@pytest.mark.once
def test_the_local_command_resets_it(hub):
    name = hub.admin.new_person("viewer", password=PASSWORD).name
    with httpx.Client(base_url=hub.url, trust_env=False, timeout=90) as browser:

        def post(path, form):
            return browser.post(
                path, data=form, headers={"X-CSRFToken": browser.cookies["csrftoken"]}
            )

        browser.get("/sign-in")
        post("/sign-in", LOGIN | {"username": name})
        enrol(SimpleNamespace(get=browser.get, post=post), "/two-factor", current=PASSWORD)
    assert hub.admin.get(f"/people/{name}")["two_factor"] is True
    assert hub.command("user", "reset-two-factor", name).returncode == 0
    assert hub.admin.get(f"/people/{name}")["two_factor"] is False
