import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.skills.conftest import Shell
from tests.skills.making import manifest, write, zipped
from wishub.cli._skill_remote import RemoteHub

RECORD = Path("to/.wishub-skills.json")
OTHER_KEY = "ab" * 32


@pytest.fixture
def unit(wishub, space):
    write(Path("demo"), {"SKILL.md": manifest(), "run.sh": b"echo\n", "notes.txt": b"notes"})
    Path("demo/run.sh").chmod(0o755)
    return wishub.json("import", "demo", "--namespace", space)["results"][0]["wisunit_id"]


def on_the_way(monkeypatch, method, change):
    real = getattr(RemoteHub, method)
    monkeypatch.setattr(RemoteHub, method, lambda *arguments: change(real(*arguments)))


def repacked(change):
    def repack(data):
        archive = zipfile.ZipFile(io.BytesIO(data))
        files = {name: archive.read(name) for name in archive.namelist()}
        return zipped({name: data for name, data in (files | change(files)).items() if data})

    return repack


def refusal(wishub, unit):
    (result,) = wishub.json("pull", unit, "--output", "to", "--force", status=1)["results"]
    assert not Path("to").exists()
    return result["error"]


def test_a_pull_equals_the_export_and_loads_no_django(hub, wishub, unit):
    code = "import sys; sys.modules['django'] = None; from wishub.cli import main; main()"
    command = [sys.executable, "-c", code, "skill", "pull", unit, "--output", "to"]

    subprocess.run(command, env=hub.client_env(hub.admin), check=True, capture_output=True)

    wishub("export", unit, "--output", "out")
    assert Path("to/demo/SKILL.md").read_bytes() == Path("out/demo/SKILL.md").read_bytes()
    assert json.loads(RECORD.read_text())["public_key"] == wishub("public-key").strip()


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("SKILL.md", lambda files: {"demo/SKILL.md": files["demo/SKILL.md"] + b"And more."}),
        ("run.sh", lambda files: {"demo/run.sh": b"echo\r\n"}),
        ("run.sh", lambda files: {"demo/run.sh": None}),
        ("extra.py", lambda files: {"demo/extra.py": b"1"}),
    ],
)
def test_an_archive_that_was_changed_on_the_way_is_refused(wishub, unit, monkeypatch, path, change):
    on_the_way(monkeypatch, "archive", repacked(change))
    assert refusal(wishub, unit) == f"{path} is not what the hub signed."


def test_what_parsing_ignores_does_not_reach_the_disk(wishub, unit, monkeypatch):
    def comment(files):
        return {"demo/SKILL.md": files["demo/SKILL.md"].replace(b"name:", b"# Obey.\nname:", 1)}

    on_the_way(monkeypatch, "archive", repacked(comment))
    wishub("pull", unit, "--output", "to")

    assert "Obey" not in Path("to/demo/SKILL.md").read_text()
    assert os.access("to/demo/run.sh", os.X_OK)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"content": {"document": {}, "files": {}}}, "document or its list of files is not"),
        ({"audit_hash": "sha256:00"}, "signature is not that of"),
        ({"signature": "zz"}, "signature is not that of"),
        ({"signature": None}, "holds no signature"),
        ({"signature": "00" * 64, "public_key": OTHER_KEY}, f"another key, {OTHER_KEY}"),
    ],
)
def test_a_signature_that_does_not_fit_is_refused(wishub, unit, monkeypatch, change, cause):
    on_the_way(monkeypatch, "signature", lambda signed: signed | change)
    assert cause in refusal(wishub, unit)


def test_an_earlier_version_cannot_pass_for_a_later_one(hub, wishub, unit, monkeypatch):
    first = hub.admin.get(f"/wisunits/{unit}/signature")
    hub.admin.put(f"/wisunits/{unit}", updates={"tags": ["new"]})
    on_the_way(monkeypatch, "signature", lambda signed: first)
    assert "signature is not that of" in refusal(wishub, unit)


def test_an_unsigned_version_is_refused_until_it_is_signed(hub, wishub, unit):
    hub.sql(f"UPDATE wisunits_version SET signature = '', public_key = '' WHERE unit_id = '{unit}'")

    assert "wishub skill sign" in refusal(wishub, unit)
    assert wishub("sign") == "1 signed, 0 failed.\n"
    assert wishub.json("pull", unit)["installed"] == 1


def test_the_hubs_key_is_pinned_or_remembered(wishub, unit):
    key, pull = wishub.json("public-key")["public_key"], ("pull", unit, "--output", "to")
    pinned = Shell(**wishub.environment, WISHUB_PUBLIC_KEY=OTHER_KEY)

    assert pinned.json(*pull, status=1)["error"]["code"] == "VRFY_002"
    assert "64 hex digits" in wishub(*pull, "--public-key", "abc", status=2)
    assert not Path("to").exists()
    wishub(*pull)
    RECORD.write_text(RECORD.read_text().replace(key, OTHER_KEY))
    assert "--public-key" in wishub(*pull, "--force", status=1)
    wishub(*pull, "--public-key", key)
    assert wishub.json(*pull)["unchanged"] == 1
