import gzip
import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.sync import sending, wire
from apps.sync.models import Entry, Identity, Mark, Sync
from apps.verification.models import Review
from apps.wisunits.models import Unit
from tests.support.fuzzing import fuzz
from tests.support.reviewing import PIPED, work_off
from tests.support.syncing import PaperHub
from tests.support.units import document, publish


@pytest.fixture
def peer(admin):
    return PaperHub(admin)


def said(admin, name):
    reply = admin.request("GET", f"/wisunits/team:{name}")
    return reply.data["layer_3"]["description"] if reply.status == 200 else None


def edit(admin, name, text):
    admin.put(f"/wisunits/team:{name}", updates={"layer_3": {"title": "T", "description": text}})


def conflicts(admin):
    return admin.get("/sync/conflicts")["items"]


def settle(admin, keep, **fields):
    (conflict,) = conflicts(admin)
    path = f"/sync/conflicts/{conflict['conflict_id']}/settle"
    return admin.request("POST", path, {"keep": keep} | fields)


def test_a_hub_without_peers_keeps_no_log(admin):
    publish(admin)
    assert [model for model in (Mark, Entry, Identity) if model.objects.exists()] == []


def test_what_cannot_be_trusted_imports_nothing(admin, peer, monkeypatch):
    page = peer.page(peer.change("a"))
    good, message = peer.signed(kind="bundle", page=page), {"kind": "bundle", "page": page}
    forged = wire.pack(Ed25519PrivateKey.generate(), message | {"to": peer.to})
    for code, bundle in [
        ("bad_signature", good[:-30] + bytes([good[-30] ^ 1]) + good[-29:]),
        ("bad_signature", good[:-1]),
        ("bad_signature", good[:78] + forged[78:]),
        ("key_not_pinned", forged),
        ("wrong_hub", peer.signed(**message, to="0" * 64)),
        ("invalid_bundle", peer.signed(kind="reply", page=page, nonce="0" * 32)),
        ("invalid_bundle", b"PK\3\4"),
        ("SYNC_003", good.replace(b"sync 1", b"sync 2")),
        ("SYNC_004", peer.bundle(peer.change("a"), after=5, upto=9)),
    ]:
        assert peer.offer(bundle).error["code"] == code
    with monkeypatch.context() as patch:
        patch.setattr(wire, "_UNPACKED_BYTES", 100)
        assert peer.offer(good).status == 413
    admin.patch(f"/sync/peers/{peer.name}", mode="push")
    assert peer.offer(good).refusal == (403, "wrong_direction")
    admin.patch(f"/sync/peers/{peer.name}", mode="pull")
    assert not Unit.objects.exists()
    outside = peer.change("b") | {"namespace": "default"}
    assert peer.give(*page["changes"], outside) == {"applied": 1}
    assert admin.request("POST", f"/sync/peers/{peer.name}/export").status == 403


def test_an_old_bundle_takes_nothing_back(admin, peer):
    first = peer.change("a", description="One")
    second = peer.change("a", first, number="1.1.0", description="Two")
    assert peer.give(first) == peer.give(second) == {"applied": 1}
    assert peer.give(first) == {"unchanged": 1}
    assert (said(admin, "a"), Unit.objects.get().version) == ("Two", "1.1.0")
    back = peer.change("a", second, description="One")
    assert peer.give(back) == {"applied": 1}
    assert Unit.objects.get().version == "1.0.0"
    gone = peer.deletion("a", back)
    assert peer.give(gone) == {"deleted": 1}
    assert (peer.give(second), said(admin, "a")) == ({"unchanged": 1}, None)
    peer.give(peer.change("a", gone, description="Three"))
    assert (said(admin, "a"), Unit.objects.count()) == ("Three", 1)


def test_each_unit_is_scanned_and_a_bad_one_fails_alone(admin, peer):
    risky = peer.change("risky", files={"notes.md": PIPED.encode()})
    escaping = peer.change("escaping", files={"../x": b""})
    disguised = peer.change("other") | {"name": "disguised"}
    assert peer.give(escaping, disguised, risky) == {"blocked": 2, "applied": 1}
    assert admin.get("/wisunits/team:risky")["findings"][0]["file"] == "notes.md"
    errors = {each["name"]: each["error"] for each in conflicts(admin)}
    assert "leads out" in errors["escaping"]
    assert "another name" in errors["disguised"]


def test_references_follow_names_whatever_the_ids(admin, peer):
    bystander, secret = publish(admin), publish(admin, name="secret", namespace="private")
    wanted = ["unit:team/base", bystander, "unit:private/secret"]
    peer.give(peer.change("top", dependencies=wanted))
    publish(admin)
    peer.give(peer.change("base"))
    base, top = (admin.get(f"/wisunits/team:{name}") for name in ("base", "top"))
    assert top["layer_2"]["dependencies"] == [base["id"], f"missing:{bystander}", wanted[2]]

    publish(admin, name="own", namespace="team", dependencies=[base["id"], secret])
    (own,) = peer.export()["changes"]
    assert json.loads(own["unit"]["document"])["layer_2"]["dependencies"] == wanted[::2]
    peer.give(peer.change("own", own, dependencies=wanted[::2]))
    assert admin.get("/wisunits/team:own")["layer_2"]["dependencies"] == [base["id"], secret]


def test_a_deletion_waits_for_dependents_and_drafts(admin, peer):
    base, drafted = peer.change("base"), peer.change("drafted")
    top = peer.change("top", dependencies=["unit:team/base"])
    peer.give(base, top, drafted)
    admin.put("/wisunits/team:drafted", updates={"tags": ["mine"]}, draft=True)
    peer.give(peer.deletion("base", base), peer.deletion("drafted", drafted))
    assert [each["reason"] for each in conflicts(admin)] == ["blocked", "blocked"]
    assert peer.give(peer.deletion("top", top)) == {"deleted": 2}
    assert said(admin, "drafted")
    assert settle(admin, "theirs").data == {"outcome": "deleted"}


def test_a_new_name_keeps_its_dependents(admin, peer):
    old = peer.change("old")
    peer.give(old, peer.change("top", dependencies=["unit:team/old"]))
    assert peer.give(peer.deletion("old", old) | {"became": "team/new"}) == {"blocked": 1}
    peer.give(peer.change("new"))
    assert admin.get("/wisunits/team:old")["name"] == "new"

    admin.put("/wisunits/team:new", updates={"name": "newer"})
    changes = [(each["name"], each.get("became")) for each in peer.export()["changes"]]
    assert changes == [("newer", None), ("new", "team/newer")]


def test_diverging_edits_wait_for_a_person(admin, peer):
    first = peer.change("a", description="One")
    theirs = peer.change("a", first, description="Theirs", files={"f.txt": b"text"})
    peer.give(first)
    edit(admin, "a", "Ours")
    assert peer.give(theirs) == {"diverged": 1}
    assert peer.give(theirs) == {"unchanged": 1}
    (seen,) = conflicts(admin)
    changes = admin.get(f"/sync/conflicts/{seen['conflict_id']}")["changes"]
    assert [each["part"] for each in changes] == ["document", "f.txt"]
    edit(admin, "a", "Ours again")
    assert settle(admin, "theirs", revision=seen["revision"]).refusal == (409, "SYNC_004")
    assert said(admin, "a") == "Ours again"

    (ours,) = peer.export()["changes"]
    assert settle(admin, "theirs").data == {"outcome": "applied"}
    assert (said(admin, "a"), conflicts(admin)) == ("Theirs", [])
    # The peer took ours at the same moment, so the hubs still differ.
    assert peer.give(ours | {"history": [theirs["revision"]]}) == {"diverged": 1}
    settle(admin, "ours")
    (settled,) = peer.export()["changes"]
    assert {ours["revision"], theirs["revision"]} <= set(settled["history"])


def test_the_same_unit_made_twice_is_no_conflict(admin, peer):
    admin.post("/wisunits", **document(description="Same"), name="a", namespace="team")
    same = peer.change("a", description="Same")
    assert peer.give(same) == {"unchanged": 1}
    assert peer.give(peer.change("a", same)) == {"applied": 1}


def test_this_hubs_reviews_apply_unless_it_counts_the_peers(admin, peer, signed_in):
    admin.patch("/namespaces/team", required_reviews=["L1", "L2"], peer_reviews=2)
    first = peer.change("a", reviews={"L1": 1})
    assert peer.give(first) == {"in_review": 1}
    admin.patch(f"/sync/peers/{peer.name}", trusts_reviews=True)
    peer.give(peer.change("few", reviews={"L1": 1, "L2": 1}))
    work_off()
    assert not Unit.objects.filter(status="published").exists()
    assert peer.export()["changes"] == []
    waiting = signed_in.get(f"/sync/conflicts/{conflicts(admin)[0]['conflict_id']}")
    assert b"Open its reviews" in waiting.content

    second = peer.change("a", first, reviews={"L1": 1, "L2": 2})
    assert peer.give(second) == {"in_review": 1}
    work_off()
    unit = Unit.objects.get(status="published")
    assert Review.objects.get(version=unit.head, level="L2").verified_by == f"hub:{peer.name}"
    assert [each["name"] for each in conflicts(admin)] == ["few"]
    page = peer.export()
    assert (page["changes"], page["echoes"][0]["revision"]) == ([], second["revision"])
    assert peer.export(full=True)["changes"][0]["unit"]["reviews"] == {"L1": 1, "L2": 2}
    admin.delete(f"/sync/peers/{peer.name}")
    assert Unit.objects.get(name="few").status == "deleted"


def test_bundles_go_on_where_the_last_ended(admin, monkeypatch):
    for name in "abc":
        publish(admin, name=name, namespace="team")
    admin.post("/wisunits", **document(), namespace="team", draft=True)
    publish(admin, namespace="private")
    peer = PaperHub(admin)
    monkeypatch.setattr(sending, "BUNDLE", (2, 10**6))
    first = peer.export()
    admin.delete("/wisunits/team:a")
    monkeypatch.setattr(sending, "BUNDLE", (9, 1))
    pages = [first, peer.export(), peer.export()]
    names = [[(each["name"], "unit" in each) for each in page["changes"]] for page in pages]
    assert names == [[("a", True), ("b", True)], [("c", True)], [("a", False)]]
    assert [page["has_more"] for page in pages] == [True, True, False]
    assert pages[1]["spans"]["team"]["after"] == first["spans"]["team"]["upto"]


def test_old_syncs_are_pruned(peer, monkeypatch):
    monkeypatch.setattr("apps.sync.history._KEPT", 2)
    for _ in range(3):
        peer.export()
    assert Sync.objects.count() == 2


def test_damaged_messages_from_a_pinned_key(admin, peer):
    change = peer.change("a", files={"f": b"x"}, dependencies=["unit:team/b"], reviews={"L2": 5})
    page = peer.page(change, peer.deletion("c") | {"became": "team/a"})

    def receive(bundle):
        assert (reply := peer.offer(bundle)).status < 500, reply.content

    def make(damage):
        change["revision"] = damage.randbytes(10).hex()
        damaged = peer.signed(kind="bundle", page=damage.json(page))
        return damage.bytes(damaged) if damage.random() < 0.1 else damaged

    fuzz(receive, make, count=80)
    junk = gzip.compress(b"{}")[:-3]
    signature = peer.key.sign(b"wishub-sync 1\n" + junk).hex()
    cut = f"wishub-sync 1 {peer.public_key} {signature}\n".encode() + junk
    assert peer.offer(cut).refusal == (400, "invalid_bundle")


@pytest.mark.once
def test_ten_changes_cost_the_same_among_10_000_units_as_among_100(admin, peer):
    def grow(start, end):
        """Copies of the first unit's rows, as if each had been synced long ago."""
        for table, fresh in (
            ("wisunits_unit", {"id": "'old' || n", "name": "'old' || n"}),
            ("sync_entry", {"id": "NULL", "name": "'old' || n", "unit_id": "'old' || n"}),
        ):
            with connection.cursor() as cursor:
                names = [
                    c.name for c in connection.introspection.get_table_description(cursor, table)
                ]
                values = [fresh.get(name, f'"{name}"') for name in names]
                cursor.execute(
                    f"WITH RECURSIVE numbers(n) AS (SELECT {start} UNION ALL SELECT n + 1 FROM "
                    f"numbers WHERE n < {end}) INSERT INTO {table} SELECT {', '.join(values)} "
                    f"FROM numbers, {table} WHERE name = 'first'"
                )

    def cost(tag):
        for number in range(10):
            publish(admin, name=f"out-{tag}{number}", namespace="team")
        bundle, steps = peer.bundle(*(peer.change(f"in-{tag}{n}") for n in range(10))), []
        # A query that read a whole table would count once, so SQLite's own steps count too.
        connection.connection.set_progress_handler(lambda: steps.append(1), 100)
        with CaptureQueriesContext(connection) as queries:
            assert peer.offer(bundle).data["received"] == {"applied": 10}
            assert len(peer.export()["changes"]) == 10
        connection.connection.set_progress_handler(None, 0)
        return len(queries), len(steps)

    publish(admin, name="first", namespace="team")
    peer.export()
    grow(1, 100)
    few = cost("a")
    grow(101, 10_000)
    many = cost("b")
    assert many[0] == few[0]
    assert many[1] < 1.3 * few[1]


def test_a_new_name_that_means_another_unit_here_gets_no_dependents(admin, peer):
    old = peer.change("old", description="Theirs")
    peer.give(old, peer.change("top", dependencies=["unit:team/old"]))
    admin.post("/wisunits", **document(description="Unrelated"), name="new", namespace="team")
    renamed = peer.change("new", description="Theirs")
    gone = peer.deletion("old", old) | {"became": "team/new"}
    assert peer.give(renamed, gone) == {"diverged": 1, "blocked": 1}
    assert said(admin, "old") == "Theirs"
    (diverged,) = (each for each in conflicts(admin) if each["name"] == "new")
    admin.post(f"/sync/conflicts/{diverged['conflict_id']}/settle", keep="theirs")
    assert peer.give() == {"deleted": 1}
    assert admin.get("/wisunits/team:old")["name"] == "new"


@pytest.mark.parametrize("between", ["edit", "deletion"])
def test_a_version_that_comes_back_waits_for_reviews_required_since(admin, peer, between):
    first = peer.change("a", description="One")
    edited = peer.change("a", first, number="1.1.0", description="Two")
    second = edited if between == "edit" else peer.deletion("a", first)
    peer.give(first, second)
    admin.patch("/namespaces/team", required_reviews=["L1"])
    assert peer.give(peer.change("a", second, description="One")) == {"in_review": 1}
    served = Unit.objects.filter(status="published").values_list("description", flat=True)
    assert "One" not in served.all()
    work_off()
    assert ([*served.all()], conflicts(admin)) == (["One"], [])
