import pytest
from playwright.sync_api import expect

from tests.support.api import eventually
from tests.support.tools import TOOLS

pytestmark = pytest.mark.needs("chromium")


@pytest.fixture
def agent(hub):
    return hub.admin.new_agent(TOOLS, level="confirm", workspaces=["/work"])


def status(run, action):
    return run.agent.get(f"/actions/{action['action_id']}")["status"]


@pytest.mark.once
def test_the_inbox_by_keyboard(own_hub, page, sign_in):
    # Before the page opens: it would show the review of these tools, and stay on it once answered.
    run = own_hub.admin.new_agent(TOOLS, level="confirm").start_run()
    sign_in(own_hub, "/inbox")
    expect(page.locator("#connection")).to_have_text("Live")
    first = run.propose("delete_file", {"path": "/a"})
    expect(page.locator("form.request")).to_contain_text("delete_file")
    second, third = run.propose("refund", {"amount": 500}), run.propose("write_file")
    expect(page.locator("#inbox-count")).to_have_text("3")

    def press(key, on):
        expect(page.locator("form.request h2")).to_contain_text(on)
        expect(page.locator("#connection")).to_have_text("Live")
        # Keys are ignored for a moment after a request appears.
        page.wait_for_timeout(500)
        expect(page.locator("form.request button[name=decision]:disabled")).to_have_count(0)
        page.keyboard.press(key)

    press("j", on="delete_file")
    press("e", on="refund")
    page.keyboard.press("Control+a")
    page.keyboard.type("50")
    page.keyboard.press("Control+Enter")
    press("r", on="delete_file")
    page.keyboard.type("a real jar")
    page.keyboard.press("Enter")
    press("a", on="write_file")

    eventually(lambda: status(run, third) == "approved")
    assert run.repeat(first)["comment"] == "a real jar"
    assert run.repeat(second)["arguments"] == {"amount": 50}


@pytest.mark.once
def test_look_alikes_on_a_phone(hub, run, page, sign_in):
    actions = [run.propose("delete_file", {"path": f"/work/{n}"}) for n in range(3)]
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(hub, f"/inbox/{actions[0]['approval_id']}")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_in_viewport()

    page.get_by_label("path: /work/2").uncheck()
    page.get_by_role("button", name="Approve ticked").click()

    expect(page.get_by_text("Answered 2 requests.")).to_be_visible()
    assert [status(run, action) for action in actions] == ["approved", "approved", "pending"]


@pytest.mark.once
def test_an_edit_survives_a_refusal_and_a_rival_decision(hub, run, page, sign_in):
    action = run.propose("refund", {"amount": 500})
    sign_in(hub, f"/inbox/{action['approval_id']}")
    page.get_by_role("button", name="Edit").click()
    amount = page.get_by_role("textbox", name="amount")
    amount.fill('"fifty"')
    page.get_by_role("button", name="Approve edited").click()
    expect(page.locator(".form-error")).to_contain_text("must fit type")

    rival = hub.admin.new_person("operator")
    rival.decide(action["approval_id"], "reject", comment="No.")

    expect(page.locator(".outdated")).to_be_visible()
    expect(amount).to_have_value('"fifty"')
    page.get_by_role("button", name="Approve edited").click()
    expect(page.locator(".form-error")).to_contain_text(f"{rival.name} has already rejected")


def test_the_live_views_controls(hub, run, page, sign_in):
    sign_in(hub, f"/runs/{run.id}")
    title = page.locator("#run-title")
    page.get_by_label("Feedback").fill("Be brief")
    run.note("step", text="Sorting", progress=0.4)
    run.note("reasoning", text="<img src=x onerror=fail()>")
    expect(page.locator("#progress")).to_contain_text("40%")
    expect(page.locator("#thinking")).to_contain_text("<img src=x onerror=fail()>")
    page.get_by_role("button", name="Send").click()
    assert eventually(lambda: run.get()["messages"])[0]["text"] == "Be brief"

    page.get_by_role("button", name="Pause").click()
    expect(title).to_contain_text("Requested")
    run.note("log")
    expect(title).not_to_contain_text("Requested")
    page.get_by_role("button", name="Resume").click()
    expect(title).to_contain_text("Running")

    page.get_by_text("Take over").click()
    page.get_by_role("button", name="Take control").click()
    page.get_by_label("Tool").select_option("refund")
    page.get_by_role("button", name="Call the tool").click()
    assert eventually(lambda: run.get()["messages"][1:])[0]["data"]["arguments"] == {"amount": 0}
    page.get_by_role("button", name="Hand back").click()
    expect(title).to_contain_text("Running")

    action = run.propose("delete_file", {"path": "/work/a"})
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("form.request")).to_have_count(0)
    assert run.repeat(action)["execute"]
    page.locator("#stop summary").click()
    page.get_by_role("button", name="Stop the run").click()
    expect(title).to_contain_text("Stopped")
    page.locator(".call summary", has_text="Outcome unknown").click()
    page.get_by_role("button", name="It happened").click()
    expect(page.locator(".call", has_text="delete_file")).to_contain_text("Succeeded")
    expect(page.locator(".call .more", has_text="/work/a")).to_be_visible()


@pytest.mark.once
def test_an_open_live_view_counts_as_watching(hub, page, sign_in):
    run = hub.admin.new_agent(TOOLS, level="supervise").start_run()
    sign_in(hub, f"/runs/{run.id}")
    expect(page.locator("#facts")).to_contain_text("Watched")
    assert run.propose("add_note")["execute"]


def test_nothing_is_missed_after_a_reconnect_and_revocation_leads_to_sign_in(
    own_hub, page, sign_in
):
    run = own_hub.admin.new_agent().start_run()
    sign_in(own_hub, f"/runs/{run.id}")
    run.note("log", text="0")
    expect(page.locator("#timeline .prose")).to_have_text(["0"])

    own_hub.kill()
    expect(page.locator("#offline")).to_be_visible()
    page.context.set_offline(True)
    own_hub.start()
    for number in range(1, 30):
        run.note("log", text=str(number))
    page.context.set_offline(False)

    expect(page.locator("#timeline .prose")).to_have_text([str(n) for n in reversed(range(30))])
    expect(page.locator("#offline")).to_be_hidden()
    own_hub.admin.new_person("admin").patch("/people/admin", is_active=False)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


@pytest.mark.once
def test_people_and_keys(hub, page, sign_in):
    sign_in(hub, "/people")
    page.get_by_label("Name").fill("browser-made")
    page.get_by_role("button", name="Add").click()
    expect(page.locator(".form-error")).to_contain_text("at least one role")
    page.get_by_label("Approver").check()
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_text("Added browser-made.")).to_be_visible()

    page.goto(f"{hub.url}/people/browser-made")
    page.get_by_role("button", name="Issue a key").click()
    person = hub.api(page.locator("#new-key pre").inner_text())
    assert person.get("/me")["roles"] == ["approver"]
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Revoke").click()
    expect(page.locator("#keys")).to_contain_text("Revoked")
    assert person.request("GET", "/me").status == 401


@pytest.mark.once
def test_a_card_that_slides_under_the_pointer_takes_no_click(hub, agent, run, page, sign_in):
    first, second = (run.propose("delete_file", {"path": path}) for path in ("/work/a", "/work/b"))
    sign_in(hub, f"/runs/{run.id}")
    click_as_it_moves = """id => new MutationObserver(() => {
        if (!document.getElementById(id)) document.querySelector("[value=approve]").click();
    }).observe(document.getElementById("requests"), { childList: true })"""
    page.evaluate(click_as_it_moves, f"request-{first['approval_id']}")
    agent.post(f"/actions/{first['action_id']}/withdraw")
    expect(page.locator("form.request")).to_have_count(1)
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    assert status(run, second) == "pending"


@pytest.mark.once
def test_a_tool_that_arrives_during_a_review_comes_unticked(hub, page, sign_in):
    agent = hub.admin.new_agent(TOOLS[:1], verified=False)
    sign_in(hub, f"/agents/{agent.name}/connect")
    agent.put(f"/agents/{agent.name}/tools", tools=TOOLS[1:2])
    expect(page.get_by_label("write_file", exact=True)).not_to_be_checked()
    expect(page.get_by_label("read_file", exact=True)).to_be_checked()


@pytest.mark.once
def test_enter_on_an_option_does_not_decline_the_question(hub, agent, run, page, sign_in):
    question = {"key": "q", "question": "Which?", "options": ["This", "That"]}
    asked = agent.post(f"/runs/{run.id}/questions", **question)
    sign_in(hub, f"/inbox/{asked['approval_id']}")
    page.get_by_placeholder("Your answer").fill("Surely.")
    page.get_by_label("That").check()
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Answer").click()
    answer = eventually(lambda: agent.post(f"/runs/{run.id}/questions", **question)["answer"])
    assert answer == "That\nSurely."


@pytest.mark.once
def test_a_rule_is_previewed_and_saved_and_a_grant_is_given(hub, agent, run, page, sign_in):
    action = run.propose("refund", {"amount": 5})
    sign_in(hub, "/rules/new")
    page.get_by_label("Name").fill(agent.name)
    page.get_by_label("Full approval").check()
    page.get_by_label("Agent", exact=True).fill(agent.name)
    page.get_by_label("Approvals needed").first.fill("2")
    page.get_by_label("Condition").fill("arguments.amount >")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".form-error")).to_contain_text("column 19")
    page.get_by_label("Condition").fill("arguments.amount > 100")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("0 of the last 1")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()

    page.goto(f"{hub.url}/inbox/{action['approval_id']}")
    page.get_by_label("Calls like this one").select_option("run")
    page.get_by_role("button", name="Approve", exact=True).click()
    eventually(lambda: status(run, action) == "approved")
    assert run.propose("refund", {"amount": 6})["execute"]
    large = hub.admin.get(f"/approvals/{run.propose('refund', {'amount': 600})['approval_id']}")
    assert large["stages"][0]["quorum"] == 2
