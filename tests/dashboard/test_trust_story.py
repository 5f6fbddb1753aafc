"""In the demo, an agent earns a level and loses it again."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import eventually


@pytest.mark.needs("chromium")
@pytest.mark.once
def test_the_story_of_trust(make_hub, page):
    hub = make_hub(production=False)
    hub.serve(hub.port, "demo")
    page.goto(eventually(lambda: re.search(r"http://\S+/sign-in/\S+", hub.log.read_text()))[0])
    waiting, finished = page.locator("#needs-you"), page.locator("#finished .rated")

    def home(press=""):
        page.goto(hub.url)
        page.mouse.move(0, 0)
        if press:
            page.get_by_role("button", name=press).click()
            expect(page.get_by_text("The demo agent is starting.")).to_be_visible()

    def rate(row, stars):
        button = row.get_by_role("button", name=f"{stars} out of 5")
        button.click()
        expect(button).to_have_attribute("aria-pressed", "true")

    home("Ten runs")
    waiting.locator(".row", has_text="×10").click()
    page.get_by_role("button", name="Approve ticked").click()
    expect(page.get_by_text("Answered 10 requests.")).to_be_visible()
    home()
    expect(finished).to_have_count(10)
    for row in finished.all():
        rate(row, 5)

    home()
    waiting.get_by_text("The agent has earned a higher level").click()
    expect(page.locator("form.request")).to_contain_text("10 of 10")
    page.get_by_role("button", name="Promote").click()
    expect(page.get_by_text("Approved: Promotion")).to_be_visible()

    home("A risky run")
    waiting.locator(".row", has_text="demo-archivist").click()
    expect(page.locator("form.request h2")).to_contain_text("delete")
    page.locator("form.request header a[href^='/runs/']").click()
    expect(page.locator(".call", has_text="move_file")).to_contain_text("ran alone")

    home()
    newest = finished.first.get_attribute("id")
    home("A sloppy run")
    expect(finished.first).not_to_have_attribute("id", newest)
    rate(finished.first, 1)
    page.locator("#went-wrong").get_by_text("demo-archivist").click()
    expect(page.locator("#trust .notice")).to_contain_text("demo rated a run 1 out of 5.")
