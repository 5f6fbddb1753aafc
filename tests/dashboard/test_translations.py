import re
from pathlib import Path

import polib
import pytest
from django.utils import translation

from apps import safety
from apps.dashboard import stored
from apps.dashboard.stored_texts import TEXTS
from tests.dashboard import english

ROOT = Path(__file__).parents[2]
APPS = ROOT / "apps"


def catalogue(app):
    return APPS / app / "locale/zh_Hans/LC_MESSAGES/django.po"


@pytest.mark.parametrize("app", ["dashboard", "safety"])
def test_every_text_is_translated_and_compiled(app):
    def texts(entries):
        return {(e.msgid, e.msgstr, *e.msgstr_plural.values()) for e in entries}

    source = polib.pofile(catalogue(app))
    assert [entry.msgid for entry in source if not entry.translated()] == []
    assert texts(polib.mofile(catalogue(app).with_suffix(".mo"))) == texts(source)


def test_every_detector_has_a_chinese_label():
    assert set(safety.labels().values()) <= {e.msgid for e in polib.pofile(catalogue("safety"))}


def test_reasons_follow_the_readers_language(signed_in, run):
    action = run.propose("delete_file", {"path": "/etc/shadow"})
    signed_in.post("/language", {"language": "zh-hans"})
    assert "是敏感路径：系统账户文件" in signed_in.get(f"/inbox/{action['approval_id']}").text


def test_no_template_has_a_text_outside_the_catalogue():
    """Also in the branches that no test renders."""
    tags = (
        r"(?s){% (blocktranslate|verbatim|block(?= stream)).*?{% end\1 %}|{%.*?%}|{{.*?}}|{#.*?#}"
    )
    reader, templates = english.Reader(), (ROOT / "templates").rglob("*.html")
    found = {p.name: reader.untranslated(re.sub(tags, "·", p.read_text())) for p in templates}
    assert not (left := {name: texts for name, texts in found.items() if texts}), left


def test_no_script_has_a_text():
    """They take theirs from the page's attributes."""
    written = r"""(?:textContent|innerText|title|confirm|alert)\s*[=:(]\s*["'`][A-Za-z]"""
    sentence = r"""["'`][A-Z][a-z]+ [a-z]+"""
    for script in (ROOT / "static").rglob("*.js"):
        code = re.sub(r"(?m)^\s*//.*", "", script.read_text())
        assert re.findall(f"{written}.*|{sentence}.*", code) == [], script.name


def test_every_stored_text_is_still_written_somewhere():
    paths = [p for kind in ("py", "yaml") for p in APPS.rglob(f"*.{kind}")]
    sources = " ".join(p.read_text() for p in paths if "dashboard" not in p.parts)
    sources = re.sub(r"\s+", " ", re.sub(r'"\s*\n\s*f?"', "", sources))
    longest = {text: max(re.split(r"%\(\w+\)s|SKILL\.md", text), key=len) for text in TEXTS}
    assert [text for text, part in longest.items() if part.strip() not in sources] == []


@pytest.mark.parametrize(
    ("text", "chinese"),
    [
        ("It timed out after 30 seconds.", "已在 30 秒后超时。"),
        ("ann cancelled the task. Too late, 100%.", "ann 取消了任务。Too late, 100%."),
        ("Its task was cancelled. ann cancelled the task.", "它的任务已被取消。ann 取消了任务。"),
        ("ann rejected it: No.\nSorry.", "ann 拒绝了它：No.\nSorry."),
        ("SKILL.md:1: The file is empty.", "SKILL.md:1: 文件是空的。"),
        ("The customer cancelled the task.", "The customer cancelled the task."),
        ("", ""),
    ],
)
def test_a_stored_text_is_translated_and_other_words_are_kept(text, chinese):
    assert stored.translated(text) == text
    with translation.override("zh-hans"):
        assert stored.translated(text) == chinese
