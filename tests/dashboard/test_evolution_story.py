"""In the demo, corrections mend the unit that an agent relies on."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import eventually
from wishub.demo.clerk import CODE

MENDED = CODE.replace("round(total,", 'round(total * (100 - inputs.get("percent_off", 0)) / 100,')
ONLY_WITH_COUPONS = MENDED.replace('.get("percent_off", 0)', '["percent_off"]')


@pytest.mark.needs("chromium")
@pytest.mark.once
def test_the_story_of_an_evolution(make_hub, page):
    hub = make_hub(production=False)
    hub.serve(hub.port, "demo")
    page.goto(eventually(lambda: re.search(r"http://\S+/sign-in/\S+", hub.log.read_text()))[0])
    request = page.locator("form.request")

    def press(button):
        page.goto(hub.url)
        page.get_by_role("button", name=button).click()
        expect(page.get_by_text("The demo agent is starting.")).to_be_visible()

    def refunds():
        """Opens each new run, and gives what was paid and what the agent wants to refund."""
        press("Three refunds")
        page.goto(f"{hub.url}/runs?agent_id=demo-clerk&status=running")
        page.mouse.move(0, 0)
        rows = page.locator("a[href^='/runs/']", has_text="Refund order")
        expect(rows).to_have_count(3)
        for address in [row.get_attribute("href") for row in rows.all()]:
            page.goto(hub.url + address)
            expect(request).to_contain_text("The unit says")
            yield re.search(r"payment of (\d+).*refund (\d+)", request.inner_text()).groups()

    def submit(code):
        page.get_by_label("The candidate's code").fill(code)
        page.get_by_role("button", name="Submit the candidate").click()

    for paid, asked in refunds():
        assert paid != asked
        request.get_by_role("button", name="Edit").click()
        request.get_by_role("textbox", name="amount JSON").fill(paid)
        request.get_by_role("button", name="Approve edited").click()
        expect(page.locator(".offer")).to_contain_text(f'{{"amount": {paid}}}')
        expect(page.locator("#progress")).to_contain_text(f"Booked a refund of {paid}.00")
        expect(page.locator(".offer dt")).to_have_text(["Input", "Expected"])
        page.get_by_role("button", name="Make it a test case").click()
        expect(page.locator(".offer .badge")).to_have_text("A test case")

    page.goto(f"{hub.url}/evolutions")
    page.get_by_text("Awaiting a candidate").click()
    expect(page.locator("#cases .badge")).to_have_text(["Fails", "Fails", "Passes", "Passes"])
    submit(ONLY_WITH_COUPONS)
    expect(page.locator("#refusal")).to_contain_text("It fails 2 of the 2 cases")
    submit(MENDED)
    page.locator("#state a[href^='/inbox/']").click()
    expect(request).to_contain_text('inputs.get("percent_off", 0)')
    expect(request.locator(".evidence .badge.good")).to_have_text(["Fixed"] * 3)
    page.get_by_role("button", name="Roll it out").click()
    expect(page.get_by_text("Approved: Evolution")).to_be_visible()

    press("Send traffic")
    page.goto(f"{hub.url}/evolutions")
    page.get_by_text("1.0.0 → 1.1.0").click()
    expect(page.locator("#state")).to_contain_text("1.1.0 was released", timeout=90_000)
    assert [paid == asked for paid, asked in refunds()] == [True] * 3
