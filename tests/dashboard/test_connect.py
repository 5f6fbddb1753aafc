"""The connect screen, submitted as a browser would submit it."""

from apps.accounts.models import User
from tests.support.forms import form_at
from tests.support.tools import SHELL, TEXT, tool


def connect(client, agent, **changes):
    path = f"/agents/{agent.name}/connect"
    response = client.post(path, form_at(client.get(path).text, path) | changes)
    assert response.status_code == 302, response.text


def runs_alone(agent, command):
    return agent.start_run().propose("run_command", {"command": command}, cwd="/work")["execute"]


def test_usual_commands_are_suggested_and_can_be_changed(signed_in, admin):
    agent = admin.new_agent([SHELL], verified=False, workspaces=["/work"])
    connect(signed_in, agent)
    assert runs_alone(agent, "ruff check . && pytest -q")
    for command in "pytest && rm a", "pytest /srv", "just test", "pytest < .env":
        assert not runs_alone(agent, command), command
    exported = admin.get("/rules/file")["yaml"]
    assert len(admin.put("/rules/file", yaml=exported)["unchanged"]) == 1

    connect(signed_in, agent, **{"usual:run_command": ["Rust"], "others:run_command": "just test"})
    connect(signed_in, agent)
    allowed = [runs_alone(agent, each) for each in ("pytest", "cargo test", "just test")]
    assert allowed == [False, True, True]

    connect(signed_in, agent, **{"usual:run_command": [], "others:run_command": ""})
    assert admin.get("/rules")["total"] == 0


def test_a_rule_that_was_rewritten_is_left_alone(signed_in, admin):
    agent = admin.new_agent([SHELL], verified=False, workspaces=["/work"])
    connect(signed_in, agent)
    rule = f"/rules/{admin.get('/rules')['items'][0]['rule_id']}"
    admin.patch(rule, condition='call_class == "tox"')

    connect(signed_in, agent, **{"others:run_command": "just test"})

    assert admin.get(rule)["condition"] == 'call_class == "tox"'


def test_an_operator_can_save_the_screen_but_allows_no_commands(client, admin):
    agent = admin.new_agent([SHELL], verified=False, workspaces=["/work"])
    client.force_login(User.objects.get(username=admin.new_person("operator").name))
    connect(client, agent)
    assert admin.get("/rules")["total"] == 0
    path = f"/agents/{agent.name}/connect"
    assert client.post(path, {"others:run_command": "rm"}).status_code == 403


def test_an_arguments_kind_is_chosen_in_the_review(signed_in, admin):
    agent = admin.new_agent([tool("job", {"line": TEXT, "note": TEXT})], verified=False)
    connect(signed_in, agent, **{"kind:job": ["sql", ""]})
    connect(signed_in, agent)
    assert admin.get(f"/agents/{agent.name}/tools")["items"][0]["argument_kinds"] == {"line": "sql"}


def test_a_first_call_says_that_its_tool_has_since_been_verified(signed_in, admin):
    agent = admin.new_agent([SHELL], verified=False)
    action = agent.start_run().propose("run_command", {"command": "ls"})
    page, note = f"/inbox/{action['approval_id']}", "verified after this call was scored"
    assert note not in signed_in.get(page).text

    connect(signed_in, agent)

    assert note in signed_in.get(page).text
