import pytest
from playwright.sync_api import expect

from tests.support.api import eventually

pytestmark = [pytest.mark.once, pytest.mark.needs("chromium")]


def test_the_admin_works_under_its_policy_and_inline_scripts_do_not(hub, page, sign_in):
    agent = hub.admin.new_agent()
    sign_in(hub, "/system")
    expect(page.locator("#system")).to_contain_text("Server")
    page.goto(f"{hub.url}/admin/agents/agent/?q={agent.name}")
    page.locator("#result_list input[type=checkbox]").last.check()
    expect(page.locator("#changelist-actions")).to_be_visible()
    page.locator("#result_list tbody a").first.click()
    expect(page.locator("#agent_form")).to_contain_text(agent.name)
    assert page.errors == []

    for path in "/admin/", "/system":
        page.goto(hub.url + path)
        page.evaluate("""() => document.body.append(
            Object.assign(document.createElement("script"), {text: "window.ran = true"}))""")
        assert eventually(lambda: page.evaluate("window.ran") or page.errors) is page.errors
        page.errors.clear()
