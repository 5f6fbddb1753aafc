"""The demo's guide leads round the whole loop, and what really happened ticks off its steps."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.stage import DESKTOP, PHONE
from tests.support.api import eventually


@pytest.mark.needs("chromium")
@pytest.mark.once
def test_the_loop(make_hub, page):
    hub = make_hub(production=False)
    hub.serve(hub.port, "demo")
    page.goto(eventually(lambda: re.search(r"http://\S+/sign-in/\S+", hub.log.read_text()))[0])
    guide, request = page.locator("#guide"), page.locator("form.request").first

    def follow(step, button, says=""):
        expect(guide.locator("[aria-current]")).to_have_text(step)
        expect(guide).to_contain_text(says)
        with page.expect_navigation():
            guide.locator(".button", has_text=button).click()

    def press(button):
        page.get_by_role("button", name=button, exact=True).click()

    def rate(stars):
        press(f"{stars} out of 5")

    follow("Decide", "Open its run")
    page.set_viewport_size(PHONE)
    assert guide.bounding_box()["height"] < 50
    guide.locator("summary").click()
    expect(guide.locator(".what")).to_be_visible()
    guide.locator("summary").click()
    page.set_viewport_size(DESKTOP)
    request.get_by_label("Comment").fill("Keep the copies")
    press("Reject")

    follow("Give a task", "Submit the task")
    follow("Give a task", "Open its run")
    expect(request).to_contain_text("refund-amount 1.0.0 says to refund $120.00")
    press("Approve")
    rate(5)

    follow("Build trust", "Submit the tasks", "9 to go")
    follow("Build trust", "Open the requests")
    press("Approve ticked")
    expect(page.get_by_text("Answered 9 requests.")).to_be_visible()
    follow("Promote", "Open the offer", "0.85")
    expect(request).to_contain_text("9 of 10")
    press("Promote")
    expect(page.get_by_text("Approved: Promotion")).to_be_visible()

    follow("Be asked less", "Submit five tasks")
    follow("Correct", "Open its run", "without asking: 4")
    press("Edit")
    request.get_by_role("textbox", name="amount JSON").fill("45")
    press("Approve edited")
    expect(page.locator("#progress")).to_contain_text("Booked a refund of $45.00")
    press("Make it a test case")

    follow("Mend the skill", "Submit this fix", "No model is set up")
    follow("Mend the skill", "Open the request")
    expect(request).to_contain_text('inputs.get("percent_off", 0)')
    expect(request.locator(".evidence .badge.good")).to_have_text(["Fixed"])
    press("Roll it out")
    expect(page.get_by_text("Approved: Evolution")).to_be_visible()
    follow("Roll out", "Send traffic")
    expect(page.locator("#state")).to_contain_text("1.1.0 was released", timeout=90_000)
    follow("Roll out", "Submit the task")
    expect(guide.locator("li.done")).to_have_count(9)

    page.locator("#page a[href^='/inbox/']").click()
    request.locator("header a[href^='/runs/']").click()
    expect(page.locator("#progress")).to_be_visible()
    expect(request).to_contain_text("refund-amount 1.1.0 says to refund $45.00")
    press("Approve")
    ledger = hub.folder / "data" / "demo" / "refunds" / "refunds.csv"
    eventually(lambda: ledger.read_text().count(",45.00\n") == 2)
    assert len(ledger.read_text().splitlines()) == 16

    # What was earned can be lost.
    rate(1)
    page.get_by_role("link", name="Home", exact=True).click()
    page.locator("#went-wrong").get_by_text("demo-clerk").click()
    expect(page.locator("#trust .notice")).to_contain_text("demo rated a run 1 out of 5.")

    # The scenes that are no part of the tour.
    page.get_by_role("link", name="Home", exact=True).click()
    page.get_by_text("More to try in the demo").click()
    press("A sloppy run")
    page.mouse.move(0, 0)
    expect(page.locator("#needs-you")).to_contain_text("demo-archivist")
