from django.apps import apps
from django.db import connection

from tests.safety.samples import github_token

TOKEN = github_token(7)


def everything_stored():
    with connection.cursor() as cursor:
        for model in apps.get_models():
            cursor.execute(f"SELECT * FROM {model._meta.db_table}")
            yield from map(str, cursor.fetchall())


def test_a_secret_is_stored_only_encrypted_wherever_it_is_sent(admin, agent):
    said = f"use {TOKEN} here"
    run = agent.start_run(title=said)
    for kind in "step", "plan", "reasoning":
        run.note(kind, text=said, data={"token": TOKEN})
    arguments = {"path": f"/srv/{TOKEN}/a", "command": said}
    action = run.propose(
        "delete_file", arguments, rationale=said, resolved_paths={"/a": f"/{TOKEN}/.ssh/id_rsa"}
    )
    admin.decide(action["approval_id"], comment=said)
    assert run.repeat(action)["arguments"] == arguments
    run.report(action, output=said, error=said, undo={"tool": "x", "arguments": {"t": TOKEN}})
    run.propose("read_file", {"path": "/a"}, resolved_paths={"/a": f"/{TOKEN}/.ssh/id_rsa"})
    run.propose("refund", {"amount": TOKEN})
    asked = agent.post(f"/runs/{run.id}/questions", key="q", question=said, options=[said])
    admin.decide(asked["approval_id"], comment=said)
    admin.control(run, "feedback", message=said)
    admin.control(run, "take_over", message=said)
    admin.control(run, "call", tool="read_file", arguments={"path": TOKEN})
    admin.control(run, "hand_back", message=said)
    run.finish(output=said)

    assert [row for row in everything_stored() if TOKEN[8:] in row] == []
    assert TOKEN not in str(admin.get(f"/actions/{action['action_id']}"))
    assert run.repeat(action)["output"] == said
    assert run.get()["messages"][0]["text"] == said


def test_a_comment_that_repeats_a_password_is_masked(admin, agent, run):
    password = "tulip-harbour"
    admin.post("/rules", name="Two eyes", effect="approve", tool="refund", stages=[{"quorum": 2}])
    action = run.propose("refund", {"amount": 1, "password": password})
    asked = agent.post(f"/runs/{run.id}/questions", key="q", question="Which one?")
    said = f"{password} is the old one"
    admin.decide(action["approval_id"], comment=said)
    admin.new_person("approver").decide(action["approval_id"], comment=said)
    admin.decide(asked["approval_id"], comment=said)
    assert agent.post(f"/runs/{run.id}/questions", key="q", question="Which one?")["answer"] == said
    run.finish()
    admin.post(f"/runs/{run.id}/review", comment=said)

    assert [row for row in everything_stored() if password in row] == []


def test_an_output_that_echoes_a_password_is_masked(admin, run):
    action = run.propose("refund", {"amount": 1, "password": "hunter2"})
    admin.decide(action["approval_id"])
    run.report(run.repeat(action), output="logged in with hunter2")
    assert "hunter2" not in str(admin.get(f"/actions/{action['action_id']}"))


def test_a_cut_leaves_no_half_of_a_secret(admin, run):
    action = run.propose("read_file", {"path": "/a"})
    run.report(action, output="." * (256 * 1024 - 55) + f" {TOKEN} " + "." * 600_000)
    assert TOKEN[:16] not in admin.get(f"/actions/{action['action_id']}")["output"]


def test_another_secret_key_is_named_as_the_cause(agent, run, settings):
    action = run.propose("refund", {"amount": 1, "auth": TOKEN})
    settings.SECRET_KEY = "another key altogether"
    refusal = agent.request("GET", f"/actions/{action['action_id']}").refusal
    assert refusal == (500, "wrong_secret_key")


def test_a_password_stays_masked_for_the_rest_of_its_run(admin, run):
    run.propose("refund", {"amount": 1, "password": "Zq8vT3mLx91Kp"})
    run.note("reasoning", text="I used Zq8vT3mLx91Kp.")
    later = run.propose("add_note", {"text": "It is Zq8vT3mLx91Kp"})
    run.finish(output="Zq8vT3mLx91Kp")
    assert later["arguments"] == {"text": "It is Zq8vT3mLx91Kp"}
    assert [row for row in everything_stored() if "Zq8vT3mLx91Kp" in row] == []


def test_definitions_and_keys_are_masked_for_people(admin):
    schema = {"properties": {"auth": {"const": TOKEN}}}
    agent = admin.new_agent([{"name": "t", "inputSchema": schema}])
    action = agent.start_run().propose("t", {"auth": TOKEN}, key=TOKEN)
    assert (action["status"], action["key"]) == ("pending", TOKEN)
    assert TOKEN not in str([admin.get(f"/agents/{agent.name}/tools"), admin.get("/approvals")])
