import base64
import re
from datetime import timedelta

import pytest
from django.apps import apps

from apps.audit.models import Event
from apps.backups import tables
from apps.core import crypto
from apps.core.access import SYSTEM
from apps.core.errors import Invalid
from apps.encryption import columns, keyring, rotation, services
from apps.encryption.models import DataKey
from apps.runs.models import Action
from tests.support import everything
from tests.support.everything import ARGUMENTS, TOKEN

# Columns that came after the first format.
NEWER = {"accounts.SecondFactor.sealed_secret", "proofs.Issuer.sealed_key", "sync.Identity.sealed"}


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(rotation, "SETTLING", timedelta())


@pytest.fixture
def action(run):
    keyring.load()
    return Action.objects.get(pk=run.propose("read_file", ARGUMENTS)["action_id"])


def finish():
    assert any(not rotation.advance() for _ in range(500))


def states(admin):
    return [key["state"] for key in admin.get("/encryption")["keys"]]


def in_first_format(text):
    return f"v1:{text.split(':')[3]}"


def test_every_ciphertext_moves_to_the_new_key_and_survives_a_new_secret_key(admin, settings):
    expected = everything.fill(admin)
    filled = {str(column) for column, _pk, _text in everything.stored()}
    assert {str(column) for column in columns.every()} == filled, "Fill it in `secrets`."
    for column, pk, text in everything.stored():
        if str(column) not in NEWER:
            column.rows.filter(pk=pk).update(**{column.field: in_first_format(text)})

    assert admin.post("/encryption/rotate")["is_rotating"]
    assert states(admin) == ["current", "in_use"]
    finish()

    report = admin.get("/encryption")
    assert (report["is_rotating"], report["moved"]) == (False, len(expected["sealed"]))
    assert states(admin) == ["current", "retired"]
    # Whatever its column is called, no ciphertext in the database was left behind.
    for table in tables.of(apps).values():
        assert not re.search(r"\b(v1|v2:1:[\w+/=]*):[\w+/]{32}", str(list(table.rows()))), (
            table.name
        )
    assert Event.objects.get(kind="encryption.rotation_finished").data["retired"] == [1]

    services.change_secret_key(actor=SYSTEM, secret="another secret key")
    with pytest.raises(keyring.WrongKey):
        keyring.load()
    assert admin.request("POST", "/encryption/rotate").refusal == (409, "wrong_secret_key")
    settings.SECRET_KEY, crypto.held = "another secret key", None
    keyring.load()
    everything.check(expected)


def test_a_column_named_like_a_sealed_one_is_rotated():
    named = [
        f"{model._meta.label}.{field.name}"
        for model in apps.get_models()
        for field in model._meta.concrete_fields
        if re.search("sealed|encrypted|cipher", field.name)
    ]
    assert sorted(named) == [str(column) for column in columns.every()]


def test_the_first_format_stays_readable(settings):
    settings.SECRET_KEY = "a secret key for this test"
    text = "v1:0QxICKjwX07d5m9Pt9+E/Pi79ZlqEYzRJIrzB2xCqORGIHc="
    assert crypto.decrypt(text, context="row/1") == {"a": 1}
    with pytest.raises(crypto.Unreadable):
        crypto.decrypt(text, context="row/2")


def test_a_write_between_reading_and_replacing_a_value_is_kept(admin, action, monkeypatch):
    newer = crypto.encrypt({"value": {"new": 1}, "secrets": {}}, context=action.context)
    reencrypt = crypto.reencrypt

    def overtaken(text, **context):
        if text == action.sealed_arguments:
            Action.objects.update(sealed_arguments=newer)
        return reencrypt(text, **context)

    monkeypatch.setattr(crypto, "reencrypt", overtaken)
    admin.post("/encryption/rotate")
    finish()
    assert Action.objects.get().whole_arguments() == {"new": 1}
    assert columns.usage().keys() == {2}


def test_it_goes_on_where_it_stopped(admin, run, action, monkeypatch):
    for _ in range(4):
        run.propose("read_file", ARGUMENTS)
    monkeypatch.setattr(rotation, "_ROWS", 2)
    monkeypatch.setattr(rotation, "_SECONDS", 0)
    admin.post("/encryption/rotate")
    seen = set()
    while rotation.advance():
        seen.add(DataKey.objects.first().moved)
    assert (seen, columns.usage()) == (set(range(7)), {2: 6})


def test_no_key_is_retired_before_every_process_can_know_the_new_one(admin, action, monkeypatch):
    monkeypatch.setattr(rotation, "SETTLING", timedelta(hours=1))
    admin.post("/encryption/rotate")
    assert all(rotation.advance() for _ in range(8))
    assert states(admin) == ["current", "in_use"]


def test_a_process_that_slept_through_a_rotation_loses_nothing(admin, run, action):
    stale = crypto.held
    admin.post("/encryption/rotate")
    finish()
    crypto.held = stale
    admin.put("/mcp-servers/late", command=["true"])
    assert columns.usage()[1] == 1

    assert Action.objects.get().whole_arguments() == ARGUMENTS
    keyring.follow()
    assert states(admin) == ["current", "in_use"]
    finish()
    assert (states(admin), columns.usage().keys()) == (["current", "retired"], {2})


def test_a_damaged_value_is_counted_and_keeps_its_key_in_use(admin, action):
    Action.objects.update(sealed_arguments=action.sealed_arguments[:-8])
    admin.post("/encryption/rotate")
    finish()
    assert (admin.get("/encryption")["unreadable"], states(admin)) == (1, ["current", "in_use"])


def test_the_gate_asks_the_database_for_no_key(admin, run, action, django_assert_max_num_queries):
    admin.post("/encryption/rotate")
    with django_assert_max_num_queries(50) as queries:
        run.propose("read_file", ARGUMENTS)
    assert "encryption_" not in str(queries.captured_queries)


def test_a_hub_from_before_the_keyring_knows_its_secret_key_by_its_data(run, settings):
    own, settings.SECRET_KEY = settings.SECRET_KEY, "another secret key"
    with pytest.raises(keyring.WrongKey):
        keyring.load(is_generated=True)
    settings.SECRET_KEY = own
    run.propose("read_file", ARGUMENTS)
    for column, pk, text in everything.stored():
        column.rows.filter(pk=pk).update(**{column.field: in_first_format(text)})
    settings.SECRET_KEY = "another secret key"
    with pytest.raises(keyring.WrongKey):
        keyring.load()
    settings.SECRET_KEY = own
    keyring.load()
    assert Action.objects.get().whole_arguments() == ARGUMENTS


def test_a_leaked_signing_key_is_replaced_and_digests_stay(action, settings):
    before = crypto.digest("a"), crypto.public_key()
    for unfit in "short", settings.SECRET_KEY, "a line break \n inside it":
        with pytest.raises(Invalid):
            services.change_secret_key(actor=SYSTEM, secret=unfit)
    services.change_secret_key(actor=SYSTEM, secret="another secret key", new_signing_key=True)
    settings.SECRET_KEY = "another secret key"
    keyring.load()
    assert (crypto.digest("a") == before[0], crypto.public_key() == before[1]) == (True, False)


def test_a_hub_goes_on_without_its_lost_key(admin, agent, run, action, settings):
    settings.SECRET_KEY = "another secret key"
    services.give_up_lost_key(actor=SYSTEM)
    assert agent.request("GET", f"/actions/{action.pk}").refusal == (500, "wrong_secret_key")
    assert admin.control(run, "stop")["status"] == "stopped"
    assert agent.start_run().propose("read_file", ARGUMENTS)["arguments"] == ARGUMENTS
    assert states(admin) == ["current", "lost"]


def test_only_its_caller_can_decrypt_what_the_route_encrypted(admin, agent, action):
    text = agent.post("/encryption/encrypt", data={"auth": TOKEN})["encrypted_data"]
    admin.post("/encryption/rotate")
    finish()
    assert agent.post("/encryption/decrypt", encrypted_data=text) == {"auth": TOKEN}

    namesake = admin.new_person("admin", name=agent.name)
    stored = action.sealed_arguments
    relabelled = ":".join([*text.split(":")[:3], stored.split(":")[3]])
    malformed = [
        text[:-6],
        "v2:9:" + text[5:],
        "v1:",
        "v1:é",
        "v2:1::",
        base64.b64encode(b"x").decode(),
    ]
    tries = [(namesake, text), (admin, stored), (admin, in_first_format(stored))]
    for caller, given in tries + [(agent, each) for each in (stored, relabelled, *malformed)]:
        reply = caller.request("POST", "/encryption/decrypt", {"encrypted_data": given})
        assert reply.refusal == (400, "ENC_002"), given


def test_the_route_refuses_what_it_could_not_give_back(agent):
    def encrypt(**body):
        return agent.request("POST", "/encryption/encrypt", body)

    fits = {"a": "x" * (services.DATA_BYTES - 8)}
    assert agent.post("/encryption/decrypt", **encrypt(data=fits).data) == fits
    assert encrypt(data={"ab": fits["a"]}).refusal == (413, "too_large")
    assert encrypt(data={}, algorithm="rsa").refusal == (404, "ENC_003")
