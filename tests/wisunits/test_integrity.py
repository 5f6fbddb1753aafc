import hashlib
import io
import json
import uuid
import zipfile
from importlib import import_module

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.apps import apps
from django.core.files.storage import storages
from django.db import connection

from apps import skills
from apps.audit.models import Event
from apps.core import crypto
from apps.core.access import SYSTEM
from apps.verification import services as verification
from apps.wisunits import contents, integrity_signing, registry
from apps.wisunits.models import Unit, Version
from tests.support.units import document, publish, skill_md, upload

ALL = ["content", "signature", "integrity"]


@pytest.fixture
def unit(admin):
    files = {"run.sh": {"text": f"echo {uuid.uuid4()}\n", "executable": True}}
    return publish(admin, "Größe 尺寸", files=files, metadata={"big": 10**30, "small": 1e-7})


def verify(api, unit, **options):
    body = {"wisunit_id": unit, "verify_types": ALL} | options
    return api.request("POST", "/integrity/verify", body)


def failed(api, unit, **options):
    reply = verify(api, unit, **options)
    report = reply.data if reply.status == 200 else reply.error["details"]
    names = [name for name, result in report["results"].items() if not result["passed"]]
    assert report["overall_passed"] == (not names) == (reply.status == 200)
    return names


def stored(unit):
    return Version.objects.get(pk=Unit.objects.get(pk=unit).current_id)


def alter(unit, *, rehash=False, **changes):
    version = stored(unit)
    version.document |= changes
    if rehash:
        version.audit_hash = integrity_signing.hash_of(version.document, version.files)
    version.save()
    return version


def as_before_signatures(unit):
    Version.objects.filter(unit=unit).update(
        audit_hash="", signature="", public_key="", signed_at=None
    )
    with connection.cursor() as cursor:
        for event in Event.objects.filter(kind="unit.published", subject_id=unit):
            del event.data["audit_hash"]
            sql = "UPDATE audit_event SET data = %s WHERE id = %s"
            cursor.execute(sql, [json.dumps(event.data), event.pk])
    import_module("apps.wisunits.migrations.0003_signatures").hash_stored_versions(apps, None)


def test_an_outsider_recomputes_the_hash_and_checks_the_signature(admin, agent, unit):
    signed = agent.get(f"/wisunits/{unit}/signature")
    key = agent.get("/integrity/public-key")["public_key"]

    text = json.dumps(signed["content"], sort_keys=True, separators=(",", ":"))
    audit_hash = f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
    message = f"wishub-version-1\n{unit}\n1.0.0\n{audit_hash}\n{signed['signed_at']}\n"
    public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
    public.verify(bytes.fromhex(signed["signature"]), message.encode())

    script = admin.request("GET", f"/wisunits/{unit}/file?path=run.sh").content
    listed = {"run.sh": {"executable": True, "sha256": hashlib.sha256(script).hexdigest()}}
    assert signed["content"]["files"] == listed
    assert admin.get(f"/wisunits/{unit}")["audit_hash"] == audit_hash


def test_the_formats_never_change(settings):
    settings.SECRET_KEY = "a secret key for this test"
    files = {"a": {"sha256": "00", "executable": False, "size": 1, "digest": "11"}}
    text = rb'{"document":{"a":1.0,"b":"\u00e9"},"files":{"a":{"executable":false,"sha256":"00"}}}'
    expected = f"sha256:{hashlib.sha256(text).hexdigest()}"
    assert integrity_signing.hash_of({"b": "é", "a": 1.0}, files) == expected
    assert crypto.public_key() == "528c105f96b70c64f50059c5371100fd140c14d706e04d18b7f0fa6ab82f6c73"


def test_a_check_answers_as_the_protocol_says_and_is_logged(admin, unit):
    reply = json.loads(admin.request("POST", "/integrity/verify", {"wisunit_id": unit}).content)

    assert (list(reply["results"]), reply["overall_passed"]) == (["content", "signature"], True)
    logged = Event.objects.get(kind="unit.integrity_checked").data
    assert logged["verification_id"] == reply["verification_id"] == reply["data"]["verification_id"]
    assert verify(admin, "nothing").refusal == (404, "VRFY_001")
    assert verify(admin, unit, version="9.0.0").refusal == (404, "VRFY_001")
    assert verify(admin, unit, verify_types=[]).status == 400
    assert "blockchain" in verify(admin, unit, verify_types=["blockchain"]).error["message"]


def test_a_private_unit_is_not_checked_for_others(admin, agent):
    admin.post("/namespaces", name="ours", readers=["person:admin"])
    unit = publish(admin, namespace="ours")

    assert verify(agent, unit).refusal == (404, "VRFY_001")
    assert agent.request("GET", f"/wisunits/{unit}/signature").refusal == (404, "VRFY_001")


def test_every_way_to_publish_signs_the_number_that_it_settles_on(admin, agent, unit):
    draft = agent.put(f"/wisunits/{unit}", updates={"tags": ["a"]})
    unsigned = verify(admin, unit, version=draft["version_id"]).error
    assert (unsigned["code"], "never published" in unsigned["message"]) == ("VRFY_002", True)
    admin.put(f"/wisunits/{unit}", updates={"tags": ["b"]})
    admin.post(f"/wisunits/{unit}/rollback", version="1.0.0")
    admin.decide(draft["approval_id"])
    patch = [{"op": "add", "path": "/layer_2/metadata/x", "value": 1}]
    admin.post(
        "/migrations", wisunit_id=unit, migration_type="data", direction="upgrade", patch=patch
    )
    with registry.writing(SYSTEM) as writer:
        row = Unit.objects.get(pk=unit)
        candidate = writer.candidate(row, contents.changed(row.head, {"tags": []}))
        verification.begin(candidate, actor=SYSTEM)
        verification.try_now(candidate)
        writer.start_trial(row, candidate, 10)
        writer.withdraw_trial(row)

    versions = admin.get(f"/wisunits/{unit}/versions")["items"]
    assert [failed(admin, unit, version=each["version_id"]) for each in versions] == [[]] * 5


@pytest.mark.parametrize("changes", [{"name": "other"}, {"layer_3": None}, {"tags": ["x"]}])
def test_an_altered_document_fails_every_check_and_is_not_exported(admin, unit, changes):
    alter(unit, **changes)

    codes = [verify(admin, unit, verify_types=[each]).refusal[1] for each in ALL]
    assert codes == ["VRFY_003", "VRFY_002", "VRFY_004"]
    assert admin.request("GET", f"/wisunits/{unit}/export").refusal == (400, "VRFY_003")


def test_a_new_hash_and_a_strangers_signature_do_not_cover_it_up(admin, unit):
    version = alter(unit, tags=["x"], rehash=True)
    assert failed(admin, unit) == ["signature", "integrity"]

    key = Ed25519PrivateKey.generate()
    stated = integrity_signing.statement(version, version.number, version.signed_at)
    version.signature = key.sign(stated.encode()).hex()
    version.public_key = key.public_key().public_bytes_raw().hex()
    version.save()

    assert failed(admin, unit) == ["signature", "integrity"]
    assert admin.post("/integrity/sign", earlier_key=version.public_key)["signed"] == 0


def test_a_signature_fits_no_other_unit_or_number(admin):
    same = document("Same", "Same.")
    a, b = (admin.post("/wisunits", **same, namespace=n)["wisunit_id"] for n in "ab")
    assert stored(a).audit_hash == stored(b).audit_hash

    taken = {name: getattr(stored(a), name) for name in ("signature", "signed_at")}
    Version.objects.filter(unit=b).update(**taken)
    Version.objects.filter(unit=a).update(number="2.0.0")

    assert (failed(admin, a), failed(admin, b)) == (["signature", "integrity"], ["signature"])


def test_stored_files_are_read_again(admin, unit):
    sha256 = stored(unit).files["run.sh"]["sha256"]
    with open(storages["units"].path(f"{sha256[:2]}/{sha256}"), "ab") as file:
        file.write(b"more\n")

    error = verify(admin, unit).error
    assert (error["code"], "run.sh" in error["message"]) == ("VRFY_003", True)


def test_after_a_change_of_secret_key_an_admin_names_the_earlier_key(admin, unit, settings):
    earlier = admin.get(f"/wisunits/{unit}/signature")
    settings.SECRET_KEY = "another key altogether"

    assert earlier["public_key"] in verify(admin, unit).error["message"]
    assert admin.post("/integrity/sign")["failed"] == 1
    assert admin.post("/integrity/sign", earlier_key="0" * 64)["failed"] == 1
    assert admin.post("/integrity/sign", earlier_key=earlier["public_key"])["signed"] == 1
    assert failed(admin, unit) == []
    assert admin.get(f"/wisunits/{unit}/signature")["signed_at"] == earlier["signed_at"]
    assert admin.post("/integrity/sign")["results"] == []


def test_an_older_version_is_unsigned_until_an_admin_signs_it(admin, unit):
    altered, audit_hash = publish(admin, "Altered"), stored(unit).audit_hash
    alter(altered, layer_1={"code": {"content": "x"}})
    for each in unit, altered:
        as_before_signatures(each)

    assert (stored(unit).audit_hash, failed(admin, unit)) == (audit_hash, ["signature"])
    assert admin.request("GET", f"/wisunits/{unit}/signature").refusal == (400, "VRFY_002")
    results = admin.post("/integrity/sign")["results"]

    assert {r["wisunit_id"]: r["status"] for r in results} == {unit: "signed", altered: "failed"}
    assert "after it had been" in verify(admin, unit).data["results"]["signature"]["message"]


@pytest.mark.parametrize("own", ["", "0xabc", f"sha256:{'1' * 64}"])
def test_an_export_carries_the_hash_and_keeps_the_authors(admin, own):
    text = skill_md().replace("\n---", f"\naudit_hash: '{own}'\n---") if own else skill_md()
    unit = upload(admin, {"SKILL.md": text})[0]["wisunit_id"]

    archive = admin.request("GET", f"/wisunits/{unit}/export?layout=root").content
    exported = zipfile.ZipFile(io.BytesIO(archive)).read("SKILL.md")

    assert f"\n  audit_hash: {stored(unit).audit_hash}\n" in exported.decode()
    assert skills.parse(exported, "").metadata.get("audit_hash", "") == own
    assert upload(admin, {"SKILL.md": exported})[0]["status"] == "unchanged"
    assert upload(admin, {"SKILL.md": exported + b"More."})[0]["status"] == "imported"
    assert stored(unit).document["layer_2"]["metadata"].get("audit_hash", "") == own


def test_the_page_checks_on_request(signed_in, unit):
    assert stored(unit).audit_hash in signed_in.get(f"/units/{unit}").text
    assert signed_in.post(f"/units/{unit}/integrity").text.count("Passed") == 3
    alter(unit, tags=["x"], rehash=True)
    assert signed_in.post(f"/units/{unit}/integrity").text.count("Failed") == 2
