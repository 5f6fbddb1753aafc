from pathlib import Path

import polib
import pytest

from apps import safety

APPS = Path(__file__).parent.parent.parent / "apps"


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
