import io
import zipfile
from dataclasses import replace

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from mcp.extensions.skills.catalog import SkillCatalog
from skills_ref import read_properties, validate

from apps.skills import File, Skill, archive, parse, render
from tests.skills.making import upload, write

AWKWARD = [
    "---",
    "-----",
    "no",
    "1e3",
    "e3",
    "a: b",
    "a #b",
    "<<",
    "=",
    "~",
    "😀",
    "\x85",
    "\n",
    " ",
]
TEXT = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=6), max_size=4).map("".join)
SKILLS = st.builds(
    Skill, TEXT, TEXT, TEXT, TEXT, TEXT, TEXT, st.dictionaries(TEXT, TEXT, max_size=3)
)


@settings(max_examples=60)
@given(skill=SKILLS)
@example(skill=Skill("a", "😀" * 1000, "", compatibility="c " * 400, metadata={"k" * 2000: "v"}))
@example(skill=Skill("a", "d" * 70_000, "\ud800", license="l" * 70_000, metadata={"a": "\ud800"}))
def test_every_client_reads_any_skill_alike(tmp_path_factory, skill):
    data = render(skill)
    fields = yaml.safe_load(data.decode().split("---")[1])
    folder = write(tmp_path_factory.mktemp("out") / fields["name"], {"SKILL.md": data})

    assert validate(folder) == []
    assert read_properties(folder).description == fields["description"]
    assert [each.frontmatter for each in SkillCatalog(folder).skills.values()] == [fields]
    assert len(fields["description"].encode("utf-16-le")) <= 2 * 1024


def test_a_long_description_is_cut_for_clients_and_comes_back_whole():
    skill = Skill("a", "word " * 300 + "end", "Body", compatibility="c" * 501)

    assert parse(render(skill), "a") == skill
    assert parse(render(skill, strict=False), "a") == skill
    assert b"wishub_" not in render(skill, strict=False)


def test_an_edit_to_the_cut_description_wins():
    edited = render(Skill("a", "x" * 2000, "Body")).replace("x…".encode(), b"y")

    assert parse(edited, "a").description == "x" * 1022 + "y"


@pytest.mark.parametrize(("layout", "prefix"), [("folder", "a/"), ("root", "")])
def test_an_archive_is_stable_and_keeps_executable_bits(layout, prefix):
    files = {"run.sh": File(b"#!/bin/sh\n", True), "图/é.bin": File(b"\0\r\n")}
    skill = Skill("a", "Does a.", "Body", metadata={"x": "1", "y": "2"}, files=files)
    reordered = replace(skill, metadata={"y": "2", "x": "1"}, files=dict(reversed(files.items())))

    data = archive(skill, layout)

    first = zipfile.ZipFile(io.BytesIO(data)).infolist()[0]
    assert (first.filename, first.date_time[0]) == (f"{prefix}SKILL.md", 1980)
    assert data == archive(reordered, layout)
    assert [found.skill for found in upload(data).values()] == [skill]
