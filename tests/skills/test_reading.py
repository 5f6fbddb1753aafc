import os
import struct
import zipfile

import pytest

from apps.skills import MAX_BYTES, File, SkillError, bundles, check_files, check_path, read, zips
from tests.skills.making import LINK, manifest, upload, write, zipped

GOOD = {"good/SKILL.md": manifest("good")}
BAD = {"bad/SKILL.md": manifest("bad")}


def error_of_bad(data):
    found = upload(data)
    assert found["good"].skill.name == "good"
    assert found["bad"].skill is None
    return found["bad"].error


def patched(data, offset, form, value):
    """Changes a field of the last entry in the archive's directory."""
    data = bytearray(data)
    struct.pack_into(form, data, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(data)


def test_a_folder_and_its_zip_give_the_same_skills(tmp_path):
    files = {
        "b/skill.md": manifest("b"),
        "b/cafe\u0301.txt": b"x",
        "b/inner/SKILL.md": manifest("inner"),
        "b/.DS_Store": b"",
        "b/__pycache__/a.pyc": b"",
        ".claude/skills/a/SKILL.md": manifest("a"),
        ".git/c/SKILL.md": manifest("c"),
        "__MACOSX/b/._skill.md": b"\0",
        "README.md": b"Hello",
    }
    found = list(read(write(tmp_path, files)))

    assert [each.path for each in found] == [".claude/skills/a", "b"]
    assert list(found[1].skill.files) == ["café.txt", "inner/SKILL.md"]
    from_windows = zipped({path.replace("/", "\\"): data for path, data in files.items()})
    assert list(upload(from_windows).values()) == found


def test_a_second_skill_of_one_name_fails_and_names_the_first():
    found = upload(zipped({"y/SKILL.md": manifest(), "x/SKILL.md": manifest()}))

    assert found["y"].error == "The name 'demo' is taken by x."


def test_a_skill_md_takes_its_neighbours_only_in_a_folder_of_its_name(tmp_path):
    for folder in ("demo", "Downloads"):
        write(tmp_path / folder, {"SKILL.md": manifest(), "tax.pdf": b"x"})

    [own] = read(tmp_path / "demo/SKILL.md")
    [stray] = read(tmp_path / "Downloads/SKILL.md")

    assert (own.skill.files, stray.skill.files) == ({"tax.pdf": File(b"x")}, {})
    assert "left out" in stray.skill.warnings[0]


def test_links_and_pipes_are_named_and_never_followed(tmp_path):
    write(tmp_path, {"outside/SKILL.md": manifest("outside")})
    source = write(tmp_path / "source", GOOD)
    (source / "good/secret").symlink_to(tmp_path / "outside/SKILL.md")
    (source / "away").symlink_to("../outside")
    (source / "alias").symlink_to("good")
    os.mkfifo(source / "good/pipe")

    away, good = read(source)

    assert (away.path, away.error, good.skill.files) == ("away", "It is a link.", {})
    assert [each.split(":")[0] for each in good.skill.warnings] == ["pipe", "secret", "SKILL.md"]
    assert "alias" in good.skill.warnings[2]


def test_entries_that_escape_or_link_are_named():
    escaping = ["../up", "/etc/job", "good/../../up", "C:\\up"]
    files = GOOD | dict.fromkeys([*escaping, "good/link", "good/aux.txt", "l/SKILL.md"], b"/x")

    found = upload(zipped(files, {"good/link": LINK, "l/SKILL.md": LINK}))

    assert {path for path, each in found.items() if each.error} == {*escaping, "l/SKILL.md"}
    skill = found["good"].skill
    assert (skill.files, [w.split(":")[0] for w in skill.warnings]) == ({}, ["aux.txt", "link"])


def test_utf8_names_are_read_without_their_flag():
    data = patched(zipped(GOOD | {"good/说明.md": b"x"}), 8, "<H", 0)
    at = data.rindex(b"PK\x03\x04") + 6

    assert list(upload(data[:at] + b"\0\0" + data[at + 2 :])["good"].skill.files) == ["说明.md"]


@pytest.mark.parametrize(
    ("offset", "form", "value", "error"),
    [
        (24, "<I", MAX_BYTES, "at most 50 MiB"),
        (24, "<I", 2000, "data: It is damaged"),
        (24, "<I", 2**21, "data: It is damaged"),
        (16, "<I", 1, "data: It is damaged"),
        (8, "<H", 1, "data: It is encrypted"),
        (10, "<H", zipfile.ZIP_BZIP2, "data: It is packed in an unusual way"),
    ],
)
def test_a_bad_entry_fails_its_skill_alone(offset, form, value, error):
    data = zipped(GOOD | BAD | {"bad/data": bytes(2**20)})

    assert error in error_of_bad(patched(data, offset, form, value))


@pytest.mark.parametrize(
    ("paths", "error"),
    [
        (map(str, range(1000)), "at most 1,000 files"),
        (["a", "a"], "two files"),
        (["a", "A"], "same name"),
        (["a", "a/b"], "both a file and a folder"),
    ],
)
def test_files_that_cannot_lie_together_fail_their_skill(paths, error):
    files = [*(GOOD | BAD).items(), *((f"bad/{path}", b"") for path in paths)]

    assert error in error_of_bad(zipped(files))


def test_a_folder_past_the_limit_fails_alone(tmp_path):
    write(tmp_path, GOOD | BAD | {f"bad/{n}": b"" for n in range(1000)})

    bad, good = read(tmp_path)

    assert ("1,000 files" in bad.error, good.error) == (True, "")


def test_an_upload_is_bounded_as_a_whole(monkeypatch):
    monkeypatch.setattr(bundles, "MAX_UPLOAD_BYTES", 1000)
    assert "One upload" in error_of_bad(zipped(GOOD | BAD | {"bad/data": bytes(1000)}))

    monkeypatch.setattr(zips, "MAX_ENTRIES", 1)
    with pytest.raises(SkillError, match="at most 1 entries"):
        upload(zipped(GOOD | BAD))


def test_an_upload_is_known_by_its_content():
    assert upload(zipped(GOOD), "SKILL.md")["good"].skill.name == "good"
    assert upload(manifest(), "C:\\x\\a.skill")["a.skill"].skill.name == "demo"
    assert (
        upload(zipped({"SKILL.md": b"Text."}), "My Pack.zip")["My Pack.zip"].skill.name == "my-pack"
    )


@pytest.mark.parametrize(
    "data", [b"words", zipped(GOOD)[:-30], zipped({}), zipped({"a": b""})], ids=len
)
def test_a_source_without_a_skill_is_an_error(data):
    with pytest.raises(SkillError, match=r"not a zip|damaged|holds no SKILL\.md"):
        upload(data)


@pytest.mark.parametrize(
    "path",
    [
        "",
        "/a",
        "a/../b",
        "C:a",
        "a/",
        "a.",
        "a /b",
        "NUL.txt",
        "a?",
        "a\n",
        ".GIT/config",
        "a" * 256,
    ],
)
def test_paths_that_some_system_cannot_hold_are_refused(path):
    with pytest.raises(SkillError):
        check_path(path)


def test_paths_have_one_form():
    assert check_path(".\\a//e\u0301.md") == "a/é.md"
    for sizes in ({"SKILL.md": 1}, {"skill.md": 1}, {"SKILL.md/a": 1}, {"A/x": 1, "a/y": 1}):
        with pytest.raises(SkillError):
            check_files(sizes)
