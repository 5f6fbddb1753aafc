import re

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from apps.skills import SkillError, content_digest, parse, render, strict_name
from tests.skills.making import manifest

CLEAN = """\
---
name: notes
description: >
  Écrit les notes,
  发布说明.
version: 1.10
supported_backends:
  - gpt-4o
  - llama-3
metadata:
  updated: 2026-01-02
  limits:
    b: yes
    a: 1
  wishub_id: ku_1
---

# Notes

    indented
"""


def front(fields, folder="demo"):
    return parse(f"---\n{fields}\n---\nBody.\n".encode(), folder)


def test_the_normal_form():
    skill = parse(CLEAN.encode(), "notes")

    assert (skill.description, skill.body) == (
        "Écrit les notes, 发布说明.",
        "# Notes\n\n    indented",
    )
    assert skill.metadata == {
        "version": "1.10",
        "supported_backends": '["gpt-4o", "llama-3"]',
        "updated": "2026-01-02",
        "limits": '{"a": "1", "b": "yes"}',
    }
    assert (skill.original, skill.warnings) == (CLEAN.encode(), [])


SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "nfd": CLEAN.replace("É", "E\u0301").encode(),
    "spaces": CLEAN.replace("---\n", "--- \t\n").replace(",\n", ", \n").encode(),
    "tabs": CLEAN.replace("\n  ", "\n\t", 9).replace("\t  ", "\t\t").replace(": ", ":\t").encode(),
    "no-break spaces": CLEAN.replace(": ", ":\xa0").encode(),
    "blank lines": f"\n \n{CLEAN}\n\n".encode(),
    "inline list": CLEAN.replace("\n  - gpt-4o\n  - llama-3", " [gpt-4o, 'llama-3']").encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_saving_differently_gives_the_same_skill(how):
    assert parse(SAVED[how], "notes") == parse(CLEAN.encode(), "notes")


@pytest.mark.parametrize(
    "text",
    [
        "Use when: things break",
        "[beta] Finds things",
        "[beta]",
        "{{ 名字 }}",
        "*Really* good",
        "!important thing",
        '"Quoted" and more',
        "`code` first",
        "Ends with:",
    ],
)
def test_a_description_that_needed_quotes_is_repaired(text):
    skill = front(f"name: demo\ndescription: {text}\nlicense: MIT")

    assert (skill.description, skill.license) == (text, "MIT")
    assert [warning.split(" ")[0] for warning in skill.warnings] == ["SKILL.md:3:"]


def test_a_repair_leaves_the_other_fields_to_yaml():
    skill = front(
        'description: "a\\tb"\nargument-hint: [file] [depth]\nallowed-tools: [Read, Grep]\n'
        "metadata:\n  note: see: this\n    and that\n  v: '2'"
    )

    assert (skill.description, skill.allowed_tools) == ("a\tb", "Read Grep")
    assert skill.metadata == {
        "argument-hint": "[file] [depth]",
        "note": "see: this and that",
        "v": "2",
    }


def test_nothing_is_lost_without_a_warning():
    skill = front("name: demo\ndescription: Fix issue #1\nv: 1\nmetadata:\n  v: 2\n  w: 3\n  w: 4")

    assert skill.metadata == {"v": "2", "top_v": "1", "w": "4"}
    assert [warning.split(":")[1] for warning in skill.warnings] == ["3", "4", "8"]


def test_missing_frontmatter_comes_from_the_folder_and_first_paragraph():
    skill = parse(b"# Title\n\n```\ncode\n```\n\nFirst\nparagraph.\n\nSecond.", "My_Skill")

    assert (skill.name, skill.description) == ("my-skill", "First paragraph.")
    assert "no frontmatter" in skill.warnings[0]
    assert parse(b"# The Title\n\nText.", "").name == "the-title"


def test_names_stay_distinct_when_their_letters_cannot_be_kept():
    given = ["数据分析", "代码审查", "PDF 处理", "PDF 合并", "a" * 70, "a" * 71]
    made = [front(f"name: {name}") for name in given]

    assert len({skill.name for skill in made}) == len(given)
    assert all(skill.name == strict_name(skill.name) for skill in made)
    assert made[0].name == front("name: 数据分析", folder="other").name
    assert made[0].metadata == {"original_name": "数据分析"}
    assert (strict_name("数据"), strict_name(" Café__Tools: v2 ")) == ("", "cafe-tools-v2")


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (b" \n", "SKILL.md:1: The file is empty"),
        (b"\x89PNG\r\n", "SKILL.md:1: This is not UTF-8"),
        (manifest() + b"caf\xe9", "SKILL.md:7: This is not UTF-8"),
        (manifest(body="a\0b"), "SKILL.md:6: There is a NUL"),
        (manifest(extra='a: "\\0"\n'), "SKILL.md:4: A value cannot hold a NUL"),
        (b"---\nname: demo\n\nBody", "SKILL.md:1: The frontmatter is never closed"),
        (manifest(extra="just words\n"), "SKILL.md:4: Expected a field"),
        (manifest(extra='a: "open\n'), "SKILL.md:4: The quote"),
        (manifest(extra="a: &a [x, x]\nb: [*a, *a]\n"), "SKILL.md:5: YAML aliases"),
        (manifest(extra=f"a:\n {'- ' * 20_000}x\n"), "SKILL.md:5: The frontmatter is nested"),
        (manifest(extra=f"a: {'x' * 61_000}\n"), "SKILL.md:1: The frontmatter is longer"),
        (b"---\nname: demo\n---\n", "SKILL.md:1: There is no description"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_beyond_repair_names_its_line(data, error):
    with pytest.raises(SkillError, match=re.escape(error)):
        parse(data, "demo")


PIECES = [
    *("name", "description", "metadata", "license", "a", "1.0", "é", "中", "😀", "\\ud800"),
    *(": ", ":", "\n", "\n  ", "\n\t", "- ", "[", "]", "{", "}", '"', "'", "\\", "&a ", "*a", "!"),
    *("|", ">", " #", "? ", "---", "\x85", "\u2028", "\x1b", "\ufeff", "\xa0", "%"),
]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_frontmatter_is_refused_or_reaches_a_fixed_point(pieces):
    try:
        skill = front("description: " + "".join(pieces))
    except SkillError:
        reject()
    assert parse(render(skill), "") == skill


def test_a_digest_ignores_how_text_was_saved_and_nothing_else():
    saved = [b"a\nb\n", b"\xef\xbb\xbfa\r\nb\r\n", b"a\rb\r", "a\nb\n".encode("utf-16")]

    assert len(set(map(content_digest, saved))) == 1
    assert content_digest(b"\0\r\n") != content_digest(b"\0\n")
    assert content_digest(b"\xff\r\n") != content_digest(b"\xff\n")
