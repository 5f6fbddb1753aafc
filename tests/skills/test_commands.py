import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import skills_ref

from apps.skills import File
from tests.skills.conftest import Shell
from tests.skills.making import manifest, upload, write
from wishub.cli import _skill_disk, _skill_remote

pytestmark = pytest.mark.once


def counts(report):
    return [value for value in report.values() if isinstance(value, int)]


@pytest.fixture
def publish(wishub, space):
    def publish(name, body, namespace=space, **files):
        folder = write(Path("source", body, name), {"SKILL.md": manifest(name, body)} | files)
        return wishub.json("import", folder, "--namespace", namespace)["results"][0]

    return publish


def test_a_bad_skill_fails_alone_and_a_second_import_changes_nothing(wishub, space, monkeypatch):
    monkeypatch.setattr(_skill_remote, "_BATCH_SKILLS", 2)
    files = {
        "a/SKILL.md": manifest("a", extra="license: see: below\n"),
        "b/SKILL.md": manifest("b", body="\0"),
        "deep/中文/SKILL.md": b"No frontmatter.",
    }
    write(Path("all"), files)
    Path("all/a/link").symlink_to("SKILL.md")

    first = wishub.json("import", "all", "--namespace", space, status=1)
    second = wishub("import", "all", "--namespace", space, status=1)

    a, b, chinese = first["results"]
    assert (counts(first), chinese["path"]) == ([2, 0, 1], "deep/中文")
    assert [warning.split(" ")[0] for warning in a["warnings"]] == ["SKILL.md:4:", "link:1:"]
    assert (b.keys(), b["error"][:11]) == (a.keys(), "SKILL.md:6:")
    assert "b: error: SKILL.md:6: " in second
    assert second.endswith("0 imported, 2 unchanged, 1 failed.\n")


def test_an_export_is_valid_and_imports_as_unchanged(wishub, space):
    write(Path("demo"), {"SKILL.md": manifest(extra="author: me\n"), "bin/run": b"#!/bin/sh\n"})
    Path("demo/bin/run").chmod(0o755)
    unit = wishub.json("import", "demo", "--namespace", space)["results"][0]["wisunit_id"]

    wishub("export", unit, "--output", "out")
    wishub("export", f"{space}:demo", "--zip", "root")

    assert skills_ref.validate(Path("out/demo")) == []
    assert os.access("out/demo/bin/run", os.X_OK)
    assert list(upload(Path("demo.zip").read_bytes())) == ["upload.zip"]
    for source in ("out", "demo.zip"):
        assert counts(wishub.json("import", source, "--namespace", space)) == [0, 1, 0]


def test_an_export_replaces_other_files_only_by_force(wishub, publish):
    unit = publish("demo", "One")["wisunit_id"]
    write(Path("demo"), {"mine.txt": b"mine"})

    assert wishub.json("export", unit, status=1)["error"]["code"] == "exists"
    wishub("export", unit, "--force")
    assert os.listdir("demo") == ["SKILL.md"]
    assert "no-such-skill" in wishub("export", "no-such-skill", status=1)


def test_pull_updates_what_it_installed_and_keeps_local_changes(wishub, publish, space):
    publish("a", "One", old=b"x")
    publish("b", "One")
    a, b = Path(".claude/skills/a"), Path(".claude/skills/b/SKILL.md")
    assert counts(wishub.json("pull", "--namespace", space)) == [2, 0, 0, 0]
    assert counts(wishub.json("pull")) == [0, 0, 2, 0]

    publish("a", "Two")
    publish("b", "Two")
    b.write_text("mine")
    write(a, {"__pycache__/x.pyc": b""})

    assert "has local changes" in wishub("pull", status=1)
    assert (os.listdir(a), b.read_text()) == (["SKILL.md"], "mine")
    assert counts(wishub.json("pull", "--force")) == [0, 1, 1, 0]
    assert b.read_text().endswith("Two\n")


def test_pull_leaves_alone_what_came_from_elsewhere(wishub, publish, space):
    publish("a", "One")
    publish("a", "Other", namespace=f"{space}-2")
    publish("b", "One")
    write(Path("to"), {"b/SKILL.md": b"mine"})
    wishub("pull", f"{space}-2:a", "--output", "to")

    report = wishub.json("pull", "a", "b", "c", "--namespace", space, "--output", "to", status=1)

    a, b, c = (result["error"] for result in report["results"])
    assert ("another skill" in a, "not installed by pull" in b, f"{space}:c" in c) == (True,) * 3


def test_a_write_that_fails_leaves_the_old_folder():
    write(Path("to/a"), {"SKILL.md": b"old"})

    with pytest.raises(FileExistsError):
        _skill_disk.write_folder(Path("to/a"), {"x": File(b""), "x/y": File(b"")})

    assert sorted(map(str, Path("to").rglob("*"))) == ["to/a", "to/a/SKILL.md"]


def test_a_git_url_is_imported_at_a_ref(wishub, space):
    def git(*arguments):
        who = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
        return subprocess.check_output(["git", "-C", "notes.git", *who, *arguments], text=True)

    commits = []
    for body in (b"First.", b"Second."):
        write(Path("notes.git"), {"SKILL.md": body})
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Change"]):
            git(*command)
        commits.append(git("rev-parse", "HEAD").strip())
    url = Path("notes.git").absolute().as_uri()

    for options, body in ((["--ref", commits[0]], "First."), ([], "Second.")):
        wishub("import", url, "--namespace", space, *options)
        wishub("export", f"{space}:notes", "--force")
        assert Path("notes/SKILL.md").read_text().endswith(f"{body}\n")
    assert wishub.json("import", url, "--ref", "nope", status=1)["error"]["code"] == "git_failed"


@pytest.mark.parametrize(
    "arguments", [["ext::true"], ["ftp://x"], [".", "--ref=main"], ["file:///x", "--ref=--all"]]
)
def test_git_is_given_nothing_but_a_url_and_a_ref(offline, arguments):
    assert offline.json("import", *arguments, status=2)["error"]["code"] == "usage"


def test_a_wrong_key_is_one_failure(hub):
    write(Path("demo"), {"SKILL.md": manifest()})
    stranger = Shell(WISHUB_URL=hub.url, WISHUB_KEY="wrong")

    for arguments in (["import", "demo"], ["pull", "a", "b"]):
        assert stranger.json(*arguments, status=1)["error"]["code"] == "not_authenticated"


def test_with_a_key_a_terminal_gets_a_bar_and_django_is_not_loaded(hub, space):
    write(Path("demo"), {"SKILL.md": manifest()})
    code = "import sys; sys.modules['django'] = None; from wishub.cli import main; main()"
    command = [
        sys.executable,
        "-c",
        code,
        "skill",
        "import",
        "demo",
        "--namespace",
        space,
        "--json",
    ]
    screen, terminal = pty.openpty()

    done = subprocess.run(
        command, env=hub.client_env(hub.admin), stdout=subprocess.PIPE, stderr=terminal
    )

    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as file, suppress(OSError):
        while chunk := file.read(4096):
            shown += chunk
    assert b"1/1" in shown
    assert json.loads(done.stdout)["imported"] == 1


def test_without_a_key_the_commands_use_this_machines_data(hub, wishub, space):
    write(Path("demo"), {"SKILL.md": manifest()})

    imported = hub.command("skill", "import", "demo", "--namespace", space)
    pulled = hub.command("skill", "pull", "demo", "nope", "--namespace", space, "--json")

    assert imported.stdout.endswith("1 imported, 0 unchanged, 0 failed.\n"), imported.stderr
    assert counts(json.loads(pulled.stdout)) == [1, 0, 0, 1]
    assert counts(wishub.json("pull", "--namespace", space)) == [0, 0, 1, 0]
