from pathlib import Path

import pytest
import skills_ref

from apps import skills
from tests.skills.making import manifest, write


def test_a_new_skill_is_valid_and_can_be_packaged(offline):
    offline("init", "notes", "--path", "mine")
    write(Path("mine/notes"), {"scripts/run.sh": b"#!/bin/sh\n"})
    Path("mine/notes/scripts/run.sh").chmod(0o755)

    assert offline("validate", "mine") == "1 valid, 0 invalid.\n"
    assert skills_ref.validate(Path("mine/notes")) == []
    assert offline.json("package", "mine/notes", "dist")["path"] == "dist/notes.skill"
    [found] = skills.read(Path("dist/notes.skill"))
    assert (found.path, found.skill.files["scripts/run.sh"].executable) == ("notes", True)


def test_init_refuses_a_bad_name_and_an_existing_folder(offline):
    assert "like my-skill" in offline("init", "../My Skill", status=2)
    offline("init", "a")
    assert offline.json("init", "a", status=1)["error"]["code"] == "exists"


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (b"\xef\xbb\xbf" + manifest(), 1),
        (b"\n" + manifest(), 1),
        (manifest("Demo"), 2),
        (manifest("other"), 2),
        (manifest(extra="license: a: b\n"), 4),
        (manifest(extra="license: a --- b\n"), 4),
        (manifest(extra="allowed-tools: [Read]\n"), 4),
        (manifest(extra="model: big\n"), 4),
        (manifest(extra=f"compatibility: {'c' * 501}\n"), 4),
        (manifest(extra="metadata:\n  version: 1.10\n"), 5),
        (b"", 1),
    ],
    ids=lambda value: "",
)
def test_what_some_client_refuses_is_invalid_and_is_not_packaged(offline, data, line):
    write(Path("demo"), {"SKILL.md": data})

    assert f"demo: error: SKILL.md:{line}: " in offline("validate", "demo", status=1)
    assert f"SKILL.md:{line}: " in offline("package", "demo", status=1)
    assert not Path("demo.skill").exists()


def test_wishubs_own_fields_are_advised_on_and_packaged_under_metadata(offline):
    write(Path("demo"), {"SKILL.md": manifest(extra="egress_policy: blocked\n")})

    assert "warning: SKILL.md:4: " in offline("validate", "demo")
    offline("package", "demo")
    [found] = skills.read(Path("demo.skill"))
    assert b"metadata:\n  egress_policy: blocked\n" in found.skill.original


def test_a_package_does_not_swallow_the_last_one(offline, monkeypatch):
    monkeypatch.chdir(write(Path("demo"), {"SKILL.md": manifest()}))
    offline("package")
    first = Path("demo.skill").read_bytes()

    offline("package")

    assert Path("demo.skill").read_bytes() == first
