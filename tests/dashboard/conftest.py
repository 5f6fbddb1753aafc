import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import parts
from tests.support.hub import PASSWORD

expect.set_options(timeout=30_000)

BREACH = "Content Security Policy"


@pytest.fixture
def page():
    """A page in real Chromium. A script error or a breach of the content policy fails the test."""
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=parts.CHROMIUM, args=quiet)
        page, errors = browser.new_page(viewport={"width": 1360, "height": 900}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda said: BREACH in said.text and errors.append(said.text))
        page.errors = errors
        yield page
        browser.close()
    assert errors == []


@pytest.fixture
def sign_in(page):
    def sign_in(hub, to="/"):
        page.goto(hub.url + to)
        page.get_by_label("Name").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator("#connection")).to_have_text("Live")

    return sign_in
