"""This process's hub calls a live one. Last, two live hubs and the command."""

import json
import socket
import subprocess
import time
import uuid
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.utils import timezone

from apps.sync import calling, sending, tasks, transport
from apps.sync.models import Peer, Sync
from tests.support.api import eventually
from tests.support.hub import WISHUB
from tests.support.syncing import PaperHub
from tests.support.units import publish, skill_md, upload


def pin(one, other, namespace, **terms):
    key, terms = other.get("/sync/key")["public_key"], {"mode": "bidirectional"} | terms
    one.post("/sync/peers", name=namespace, public_key=key, namespaces=[namespace], **terms)


def call(admin, name, **options):
    sync_id = admin.post("/sync", target_node=name, **options)["sync_id"]
    calling.carry_out(sync_id)
    return admin.get(f"/sync/{sync_id}")


def served(api, namespace):
    pages = [api.get(f"/wisunits?namespace={namespace}&limit=100&offset={n}") for n in (0, 100)]
    return {unit["name"]: unit["description"] for page in pages for unit in page["items"]}


@pytest.fixture
def pair(admin, hub):
    name = f"ns-{uuid.uuid4().hex[:8]}"
    pin(admin, hub.admin, name, url=hub.url)
    pin(hub.admin, admin, name)

    def sync(**options):
        ended = call(admin, name, **options)
        assert ended["status"] == "completed", ended
        return ended["received"], ended["sent"]

    def write(api, unit, text):
        if unit in served(api, name):
            words = {"title": "T", "description": text}
            api.put(f"/wisunits/{name}:{unit}", updates={"layer_3": words})
        else:
            publish(api, "T", text, name=unit, namespace=name)

    def agreed():
        assert served(admin, name) == served(hub.admin, name)
        assert admin.get("/sync/conflicts")["total"] == 0
        assert name not in str(hub.admin.get("/sync/conflicts?limit=100"))
        return served(admin, name)

    yield SimpleNamespace(name=name, sync=sync, write=write, agreed=agreed)
    hub.admin.delete(f"/sync/peers/{name}")


def test_units_files_and_deletions_travel_once(admin, hub, pair, monkeypatch):
    monkeypatch.setattr(sending, "PAGE", (2, 10**6))
    upload(admin, {"SKILL.md": skill_md(), "run.sh": "true", "p.bin": b"\0\xff"}, pair.name)
    for api, unit in (admin, "a"), (admin, "b"), (hub.admin, "c"):
        pair.write(api, unit, unit)
    assert pair.sync() == ({"applied": 1}, {"applied": 3})
    here, there = (api.get(f"/wisunits/{pair.name}:tidy-logs") for api in (admin, hub.admin))
    assert here["audit_hash"] == there["audit_hash"]
    assert hub.admin.request("GET", f"/wisunits/{there['id']}/file?path=p.bin").content == b"\0\xff"
    assert pair.sync() == ({}, {})
    assert pair.sync(full=True) == ({"unchanged": 1}, {"unchanged": 3})

    hub.admin.delete(f"/wisunits/{pair.name}:a")
    pair.write(admin, "c", "edited")
    assert pair.sync(sync_mode="pull") == ({"deleted": 1}, {})
    assert pair.sync(sync_mode="push") == ({}, {"applied": 1})
    assert pair.agreed().keys() == {"b", "c", "tidy-logs"}


@pytest.mark.parametrize("keep", ["ours", "theirs"])
def test_settling_on_one_hub_settles_both(admin, hub, pair, keep):
    pair.write(admin, "a", "ours")
    pair.write(hub.admin, "a", "theirs")
    assert pair.sync() == ({"diverged": 1}, {"diverged": 1})
    assert pair.name in str(hub.admin.get("/sync/conflicts?limit=100"))
    (conflict,) = admin.get("/sync/conflicts")["items"]
    admin.post(f"/sync/conflicts/{conflict['conflict_id']}/settle", keep=keep)
    pair.sync()
    assert pair.agreed() == {"a": keep}


def test_a_restored_hub_regains_what_it_lost_and_sends_what_is_new(admin, hub, pair):
    pair.write(admin, "kept", "before the backup")
    pair.sync()
    with transaction.atomic():
        pair.write(admin, "kept", "after the backup")
        pair.write(admin, "lost", "after the backup")
        pair.write(hub.admin, "theirs", "after the backup")
        pair.sync()
        pair.sync()
        transaction.set_rollback(True)
    pair.write(admin, "new", "after the restore")
    assert pair.sync() == ({"applied": 3}, {"applied": 1})
    assert pair.agreed()["kept"] == "after the backup"
    assert pair.sync() == ({}, {})


def test_a_refusal_is_a_failure_that_names_its_cause(admin, hub, pair, settings, monkeypatch):
    def failure(**options):
        ended = call(admin, pair.name, **options)
        assert ended["status"] == "failed"
        return ended["error_code"]

    hub.admin.patch(f"/sync/peers/{pair.name}", mode="pull")
    assert failure(sync_mode="pull") == "wrong_direction"
    hub.admin.patch(f"/sync/peers/{pair.name}", namespaces=[f"{pair.name}-b"])
    assert failure(sync_mode="push") == "SYNC_001"
    hub.admin.patch(f"/sync/peers/{pair.name}", namespaces=[pair.name, f"{pair.name}-b"])
    assert call(admin, pair.name, sync_mode="push")["left_out"] == [f"{pair.name}-b"]

    replies, post = [], transport._post
    with monkeypatch.context() as patch:
        patch.setattr(transport, "_post", lambda *a: replies.append(post(*a)) or replies[0])
        assert failure(sync_mode="push") == "bad_signature"
    admin.post("/sync/key/replace")
    assert failure() == "key_not_pinned"

    settings.WISHUB_WEBHOOK_HOSTS = ["*"]
    assert "webhook_hosts" in call(admin, pair.name)["error"]
    moved = admin.request("PATCH", f"/sync/peers/{pair.name}", {"url": f"{hub.url}/hub"})
    assert moved.refusal == (400, "address_not_allowed")


def test_a_scheduled_sync_with_an_unreachable_peer_is_shown(admin, signed_in, monkeypatch):
    monkeypatch.setattr("apps.core.threads.start", _at_once(tasks.threads.start))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        PaperHub(admin, url=f"http://127.0.0.1:{deaf.getsockname()[1]}", every_minutes=5)
        tasks.send_due()
        tasks.send_due()
        assert (Sync.objects.get().status, Sync.objects.get().error_code) == ("failed", "SYNC_002")
        Peer.objects.update(due_at=timezone.now())
        tasks.send_due()
    assert Sync.objects.count() == 2
    assert b"could not be reached" in signed_in.get("/sync").content


def _at_once(start):
    return lambda name, work: work() if name == "sync" else start(name, work)


def test_requests_and_peers_are_checked(admin):
    peer = PaperHub(admin, mode="pull")
    nobody, request = admin.as_key(""), {"kind": "request", "nonce": "0" * 32}
    for code, body in [
        ("stale_request", peer.signed(**request, sent_at=int(time.time()) - 1000)),
        ("invalid_bundle", peer.bundle()),
        ("invalid_bundle", b""),
    ]:
        assert nobody.request("POST", "/sync/exchange", body).refusal == (400, code)
    for code, body in [
        ("SYNC_001", {"target_node": "nobody"}),
        ("SYNC_003", {"target_node": peer.name, "sync_type": "version"}),
        ("wrong_direction", {"target_node": peer.name, "sync_mode": "push"}),
    ]:
        assert admin.request("POST", "/sync", body).error["code"] == code
    good = {"name": "b", "public_key": "a" * 64, "mode": "pull", "namespaces": ["team"]}
    for word, wrong in [
        ("own key", {"public_key": peer.to}),
        ("pinned already", {"public_key": peer.public_key.upper()}),
        ("hex digits", {"public_key": "xyz"}),
        ("already a peer", {"name": peer.name}),
        ("is written like", {"url": "ftp:x"}),
        ("needs the address", {"every_minutes": 5}),
        ("lower-case", {"namespaces": ["Not one"]}),
    ]:
        assert word in admin.request("POST", "/sync/peers", good | wrong).error["message"]
    assert Peer.objects.count() == 1


@pytest.mark.once
def test_two_hubs_converge_after_one_is_killed_mid_sync(hub, make_hub, tmp_path):
    other, name = make_hub(), "killed"
    other.add_admin()
    other.start()
    upload(hub.admin, {f"s{n}/SKILL.md": skill_md(f"s{n}", f"For {n}.") for n in range(120)}, name)
    publish(other.admin, name="own", namespace=name)
    pin(other.admin, hub.admin, name, url=hub.url)
    pin(hub.admin, other.admin, name)

    ((before,),) = other.sql("SELECT count(*) FROM wisunits_version")

    def count():
        return other.sql("SELECT count(*) FROM wisunits_version")[0][0] - before

    sync_id = other.admin.post("/sync", target_node=name)["sync_id"]
    eventually(count)
    other.kill()
    assert count() < 120
    # In place of waiting for the lease to lapse.
    other.sql("UPDATE sync_sync SET held_until = created_at")
    other.start()
    eventually(lambda: other.admin.get(f"/sync/{sync_id}")["finished_at"], 90)
    ended = other.admin.get(f"/sync/{sync_id}")
    assert (ended["status"], ended["received"]["applied"]) == ("completed", 120)
    assert len(served(hub.admin, name)) == 121
    assert served(hub.admin, name) == served(other.admin, name)
    assert count() == 120

    def command(on, *arguments):
        env = on.client_env(on.admin)
        ran = subprocess.run([WISHUB, "sync", *arguments, "--json"], env=env, capture_output=True)
        return ran.returncode, json.loads(ran.stdout)

    hub.admin.delete(f"/wisunits/{name}:s0")
    file = str(tmp_path / "b.wissync")
    assert command(hub, "export", name, file)[1]["sent"] == {"exported": 120}
    assert command(other, "import", file)[1]["received"] == {"unchanged": 119, "deleted": 1}
    hub.admin.delete(f"/sync/peers/{name}")
    status, refusal = command(other, "run", name)
    assert (status, refusal["error"]["code"]) == (1, "key_not_pinned")
