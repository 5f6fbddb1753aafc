"""Every page, empty, full and failing: in Chinese, in the dark, on a phone, to a screen reader."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from django.http import HttpResponse
from playwright.sync_api import expect

from apps.dashboard import cards
from tests.dashboard import english
from tests.dashboard.stage import DESKTOP, PHONE, staged
from tests.dashboard.tour import CHINESE, ENGLISH, Tour

ROOT = Path(__file__).parents[2]
# These take a running demo and a real proof. Their texts are still checked in the source.
UNTOURED = {"demo/_guide.html", "policy/_proved.html"}
# What a phone leaves out, such as the side bar and the inbox's list beside a request.
WIDE = ["request-action", "run-busy", "audit"]


@pytest.fixture
def tour(admin):
    """Before `page`, whose event loop keeps Django from the database."""
    return Tour(admin).go()


@pytest.mark.once
@pytest.mark.needs("chromium", "node")
def test_every_page(tour, page, node_modules):
    """One test, because the tour takes longer than most of the checks."""
    templates = ROOT / "templates"
    every = {path.relative_to(templates).as_posix() for path in templates.rglob("*.html")}
    assert every - tour.templates == UNTOURED

    reader = english.Reader(tour.sent)
    found = {name: reader.untranslated(_words_of(text)) for name, text in tour.refusals.items()}
    for name, view in tour.views.items():
        html = (view.replies or view.pages)[CHINESE].text
        found[f"{name} in Chinese"] = reader.untranslated(
            _words_of(html) if view.is_refusal else html
        )

    with staged(page, node_modules / "axe-core/axe.min.js") as stage:
        page.set_viewport_size(PHONE)
        for name, view in tour.views.items():
            found[name] = stage.audit(view, ENGLISH)
        page.set_viewport_size(DESKTOP)
        for name in WIDE:
            found[f"{name}, wide"] = stage.audit(tour.views[name], CHINESE)

        found["a form"] = stage.audit(tour.views["credits-transfer-400"], CHINESE)
        expect(page.locator("[aria-invalid]")).to_have_count(2)
        found["a form's error"] = english.phrases(page.locator(".form-error").inner_text()) - {"ID"}

        stage.is_connected = False
        found["disconnected"] = stage.audit(tour.views["home-empty"], CHINESE)
        expect(page.locator("#offline")).to_be_visible()

        stage.is_connected = True
        page.set_viewport_size(PHONE)
        _each_check_can_fail(stage, tour.views["404"], reader)

    problems = [f"{name}: {problem}" for name, listed in found.items() for problem in listed]
    assert not problems, "\n".join(problems)


def _words_of(refusal):
    """Without the names of fields, which the page's script replaces, or quoted syntax."""
    return re.sub(r"\b[a-z_]+: |(Expecting|Syntax error|KIND:NAME).*", "", refusal)


def _each_check_can_fail(stage, view, reader):
    flaws = """<img src="/static/none.png"><p style="color: #333">Dim in the dark</p>
        <table style="width: 500px"><tr><th style="display: block; width: 20px">Broken</table>"""
    html = view.pages[ENGLISH].text.replace("</main>", f"{flaws}</main>")
    found = "\n".join(stage.audit(replace(view, pages={ENGLISH: HttpResponse(html)}), ENGLISH))
    for sign in "image-alt", "dark: color-contrast", "of 404", "too wide", "Broken over lines":
        assert sign in found
    assert "Dim in the dark" in reader.untranslated(html)


def test_every_icon_exists():
    sources = "".join(path.read_text() for path in (ROOT / "templates").rglob("*.html"))
    used = set(re.findall(r"""{% icon ["'](.*?)["']""", sources))
    used |= {wording.icon for wording in cards.WORDING.values()}
    drawn = re.findall(r'id="(.*?)"', (ROOT / "static/wishub/icons.svg").read_text())
    assert used == set(drawn)
