from apps.approvals import decisions
from apps.runs.services import lifecycle
from tests.support.clock import later


def test_notes_fill_the_live_view_and_resume_after_a_number(agent, run):
    run.note("plan", data={"steps": ["Read", "Write"]})
    assert run.note("step", text="Read", progress=0.25, data={"a": 1})["seq"] == 3
    state = run.get()
    assert (state["plan"], state["step"], state["progress"]) == (["Read", "Write"], "Read", 0.25)
    (event,) = agent.get(f"/runs/{run.id}/events?after=2")["items"]
    assert (event["seq"], event["kind"], event["text"], event["data"]) == (
        3,
        "step",
        "Read",
        {"a": 1},
    )


def test_an_ended_run_takes_no_notes(agent, run):
    assert run.finish(ok=False, output="why")["status"] == "failed"
    refusal = agent.request("POST", f"/runs/{run.id}/events", {"kind": "log"}).refusal
    assert refusal == (409, "run_ended")


def test_a_start_can_be_retried(agent):
    assert agent.start_run(key="k").id == agent.start_run(key="k").id != agent.start_run().id


def test_naming_another_owner_needs_permission(admin, agent):
    body = {"title": "For them", "owner": admin.new_person("viewer").name}
    assert agent.request("POST", "/runs", body).status == 403
    admin.patch(f"/agents/{agent.name}", may_name_owner=True)
    assert agent.post("/runs", **body)["owner"] == body["owner"]


def test_a_stop_holds_for_the_conversation_until_it_is_lifted(admin, agent):
    run = agent.start_run(conversation="c")
    admin.control(run, "stop")
    assert agent.start_run(conversation="c").id == run.id
    admin.control(run, "resume")
    assert agent.start_run(conversation="c").get()["status"] == "running"


def test_idle_runs_end_but_waiting_is_not_idling(admin, agent):
    plain, paused = agent.start_run(), agent.start_run()
    quiet, waiting, busy = (agent.start_run(conversation=name) for name in "abc")
    admin.control(paused, "pause")
    waiting.propose("delete_file", {"path": "/a"}, priority="low")
    busy.propose("read_file", {"path": "/a"})

    def statuses(**delta):
        with later(**delta):
            lifecycle.end_idle()
        return " ".join(run.get()["status"] for run in (plain, paused, quiet, waiting, busy))

    assert statuses(minutes=29) == "running paused running running running"
    assert statuses(minutes=31) == "running paused succeeded running running"
    assert statuses(hours=25) == "failed paused succeeded running succeeded"
    assert agent.start_run(conversation="a").id != quiet.id


def test_a_question_gets_its_answer(admin, agent, run):
    path, body = f"/runs/{run.id}/questions", {"key": "q", "question": "Which?", "options": ["A"]}
    asked = agent.post(path, **body)
    assert admin.pending(agent, "question")[0]["details"] == {
        "question": "Which?",
        "options": ["A"],
    }
    assert admin.answer(asked["approval_id"]).status == 400
    assert admin.answer(asked["approval_id"], "modify", arguments={}, comment="A").status == 400
    assert agent.request("POST", path, body | {"question": "Other?"}).status == 409

    admin.decide(asked["approval_id"], comment="A")

    answered = agent.post(path, **body)
    assert (answered["status"], answered["answer"]) == ("approved", "A")


def test_a_person_accepts_a_hand_over(admin, agent, run):
    assert agent.post(f"/runs/{run.id}/hand-over", reason="Stuck.")["status"] == "taken_over"
    admin.decide(admin.pending(agent, "hand_over")[0]["approval_id"])
    state = run.get()
    assert (state["status"], state["changed_by"]) == ("taken_over", "admin")


def test_a_hand_over_that_nobody_takes_goes_back_to_the_agent(agent, run):
    agent.post(f"/runs/{run.id}/hand-over", reason="Stuck.")
    with later(hours=2):
        decisions.enforce_deadlines()
    state = run.get()
    assert state["status"] == "running"
    assert "Nobody took over" in state["messages"][0]["text"]


def test_an_agent_cannot_get_out_of_a_pause_or_takeover_by_handing_over(admin, agent, run):
    admin.control(run, "pause")
    assert agent.request("POST", f"/runs/{run.id}/hand-over", {"reason": "x"}).status == 409
    admin.control(run, "take_over")
    agent.post(f"/runs/{run.id}/hand-over", reason="x")
    assert admin.pending(agent, "hand_over") == []


def test_token_use_adds_up(signed_in, run):
    run.note("usage", data={"input_tokens": 1200, "output_tokens": 30, "model": "small"})
    run.note("usage", data={"input_tokens": 34})
    assert "1,234 in, 30 out" in signed_in.get(f"/runs/{run.id}").text
    for wrong in {"input_tokens": -1}, {"tokens": 3}, [1]:
        body = {"kind": "usage", "data": wrong}
        assert run.agent.request("POST", f"/runs/{run.id}/events", body).status == 400
