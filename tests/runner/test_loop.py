import threading
from decimal import Decimal
from uuid import UUID

import pytest
from django.db import connection

from apps.runner import answering, built_in, hosting, thinking, turns
from apps.runner.models import Checkpoint
from tests.support.chat import MODEL, Fails, Says, calls, gives
from tests.support.clock import later
from tests.support.units import publish, skill_md, upload

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
DOUBLE = {
    "code": {"language": "python", "content": "def run(inputs):\n    return inputs['n'] * 2"},
    "agent_api": {"input_schema": {"type": "object", "required": ["n"]}},
}


def test_without_a_model_the_page_and_a_task_say_how_to_set_one(admin, signed_in):
    refused = admin.request("POST", "/tasks", {"agent_type": "hosted", "task_data": {}})

    assert refused.refusal == (400, "no_model")
    assert "WISHUB_LLM_URL" in refused.error["message"]
    assert admin.get("/hosted-agent")["advice"] == refused.error["message"]
    assert refused.error["message"] in signed_in.get("/hosted-agent").text
    assert admin.get("/agents")["total"] == 0


def test_the_first_task_makes_the_agent_with_verified_tools_and_no_key(admin, model):
    admin.post("/tasks", agent_type="hosted", task_data={"prompt": "Hello"})

    assert admin.get("/agents/hosted-agent")["level"] == "approve"
    assert admin.get("/agents/hosted-agent/keys")["total"] == 0
    tools = admin.get("/agents/hosted-agent/tools")["items"]
    assert {tool["name"] for tool in tools if tool["verified"]} == built_in.NAMES


def test_it_searches_loads_a_skill_runs_a_unit_and_answers(hosted, admin, model, settings):
    settings.WISHUB_LLM_INPUT_USD = Decimal(10)
    upload(admin, {"SKILL.md": skill_md(body="Keep 21 days, twice."), "more.md": "Use gzip."})
    unit = publish(admin, "Double logs", name="double", layer_1=DOUBLE)
    model.will(
        calls("search_registry", "I will look for a skill.", query="logs"),
        calls("load_skill", name="tidy-logs"),
        calls("load_skill", name="tidy-logs", file="more.md"),
        calls("execute_unit", name="double", inputs={"n": 21}),
        Says("42 days.", reasoning="That settles it."),
    )

    task = hosted.submit("How long do we keep logs?")

    assert (task["status"], task["result"]) == ("completed", {"answer": "42 days."})
    results = [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "tool"]
    assert "Use when logs pile up." in results[0]
    assert '"required":["n"]' in results[0]
    assert results[1:] == ["Keep 21 days, twice.\n\nIts files: more.md", "Use gzip.", "42"]
    actions = hosted.actions()
    assert [action["status"] for action in actions] == ["succeeded"] * 4
    assert actions[0]["rationale"] == "I will look for a skill."
    assert unit in [load["wisunit_id"] for load in admin.get(f"/runs/{hosted.id}/units")["items"]]
    reasoning = [event["text"] for event in hosted.events("reasoning")]
    assert reasoning == ["I will look for a skill.", "That settles it."]
    run = admin.get(f"/runs/{hosted.id}")
    assert (run["input_tokens"], run["output_tokens"]) == (500, 50)
    assert Decimal(str(run["model_cost"])) == Decimal("0.005")
    timings = hosted.events("log")[-1]["data"]
    assert (timings["load_skill"]["count"], len(timings["load_skill"]["seconds"])) == (2, 2)


def test_it_works_by_json_too(hosted, model, settings):
    settings.WISHUB_LLM_TOOL_CALLS = "json"
    search = {"tool": "search_registry", "arguments": {"query": "logs"}}
    answer = {"tool": "final_answer", "arguments": {"answer": "I do not know."}}
    model.will(gives({"thought": "Look first.", "action": search}))
    model.will(gives({"thought": "Nothing there.", "action": answer}))

    assert hosted.submit()["result"] == {"answer": "I do not know."}
    assert "Result of search_registry:\nNothing was found" in model.heard()
    assert [e["text"] for e in hosted.events("reasoning")] == [
        "Look first.",
        "Nothing there.",
    ]


def test_reasoning_comes_in_whole_sentences_so_that_a_secret_is_masked(hosted, model, monkeypatch):
    monkeypatch.setattr(thinking, "_BATCH_SECONDS", 0)
    first = "First I will have a look at what the task is about."
    model.will(Says("Done", reasoning=f"{first} The token is {TOKEN} here. Then I answer."))

    hosted.submit(f"Use {TOKEN}")

    said = [event["text"] for event in hosted.events("reasoning")]
    assert (len(said), said[0], said[2]) == (3, first, "Then I answer.")
    assert "[masked:" in said[1]
    assert TOKEN in model.heard(0)
    assert TOKEN[8:20] not in str(said) + str(Checkpoint.objects.values().get())


def test_its_mistakes_go_back_to_the_model(hosted, admin, model):
    publish(admin, name="double", layer_1=DOUBLE)
    mistakes = [
        ("teleport", {}),
        ("search_registry", {"words": "x"}),
        ("load_skill", {"name": "absent\x00"}),
        ("execute_unit", {"name": "double", "inputs": {}}),
        ("ask_person", {"question": 3}),
    ]
    model.will(Says("", mistakes), Says("Sorry."))

    assert hosted.submit()["status"] == "completed"
    told = [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "tool"]
    wanted = [
        "no such tool",
        "Not run.",
        "There is no unit absent",
        "inputs that fit",
        "`question`",
    ]
    assert [part in text for part, text in zip(wanted, told, strict=True)] == [True] * 5


@pytest.mark.parametrize(
    ("backends", "name", "fits"),
    [
        (["llama-3"], "meta-llama/Meta-Llama-3.1-8B", True),
        (["gpt-4o", "llama-3"], "llama3:8b", True),
        (["llama-3"], "llama-30b", False),
        (["gpt-4o"], "gpt-4", False),
        (["*"], "any", True),
    ],
)
def test_backends_match_by_their_words(backends, name, fits):
    assert built_in.supports(backends, name) is fits


def test_a_skill_for_other_backends_is_neither_found_nor_loaded(hosted, admin, model):
    text = "---\nname: {0}\ndescription: Logs.\nsupported_backends:\n  - gpt-4o\n  - {0}\n---\nZip."
    upload(admin, {f"{name}/SKILL.md": text.format(name) for name in ("scripted", "qwen-max")})
    model.will(calls("search_registry", query="logs"), calls("load_skill", name="qwen-max"))
    model.will(Says("No."))

    hosted.submit()

    assert ":scripted" in model.heard(1)
    assert "qwen-max" not in model.heard(1)
    assert f"written for gpt-4o, qwen-max, and this agent's model is {MODEL}" in model.heard()
    assert admin.get(f"/runs/{hosted.id}/units")["total"] == 0


def test_a_unit_with_egress_is_an_open_world_write(hosted, admin, model):
    publish(admin, name="online", layer_1=DOUBLE | {"egress_policy": "open"})
    publish(admin, name="offline", layer_1=DOUBLE)
    model.will(calls("execute_unit", name="online", inputs={"n": 1}), Says("2"))

    hosted.submit()

    [action] = hosted.actions()
    assert (action["tool"], action["status"]) == ("execute_unit_online", "pending")
    assert action["arguments"]["version"] == "1.0.0"
    assert "external_api_write" in action["risk"]["triggers"]
    assert hosted.decide()["status"] == "completed"
    assert hosted.actions()[0]["output"] == 2
    refused = built_in.call(
        hosting.CALLER, UUID(hosted.id), "execute_unit", {"name": "online", "inputs": {"n": 1}}
    )
    assert "may use the network" in refused.error


def test_while_it_waits_it_holds_no_thread_and_keeps_its_task(hosted, model, store):
    model.will(calls("store__pay", amount=5), Says("Paid."))
    before = set(threading.enumerate())

    hosted.submit()

    assert Checkpoint.objects.get().status == "waiting"
    assert not [t for t in set(threading.enumerate()) - before if "wishub" in t.name]
    with later(hours=5):
        task = hosted.decide()
    assert (task["status"], task["attempts"], store.lines()) == ("completed", 1, ["paid 5"])


def test_it_hears_edits_and_rejections(hosted, model, store):
    model.will(calls("store__pay", amount=500), calls("store__pay", amount=9), Says("Done."))
    hosted.submit()

    hosted.decide("modify", arguments={"amount": 5}, comment="Five is enough.")
    hosted.decide("reject", comment="Once only.")

    assert store.lines() == ["paid 5"]
    assert 'changed the arguments to {"amount": 5}\nadmin says: Five is enough.' in model.heard()
    assert "admin refused this call. Once only." in model.heard()


def test_it_asks_a_question(hosted, model):
    model.will(calls("ask_person", question="Which colour?"), Says("Blue."))
    hosted.submit()

    assert hosted.asked("question")["title"] == "Which colour?"
    assert hosted.decide(kind="question", comment="Blue")["status"] == "completed"
    assert "admin answers: Blue" in model.heard()


def test_feedback_comes_before_calls_that_were_chosen_without_it(hosted, admin, model, store):
    both = [("store__pay", {"amount": 1}), ("store__order", {"item": "tea"})]
    model.will(Says("", both), Says("No tea, then."))
    hosted.submit()

    hosted.control("feedback", message="Order nothing.")
    hosted.decide()

    assert store.lines() == ["paid 1"]
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert roles[2:] == ["assistant", "tool", "tool", "user"]
    assert model.heard().endswith("Feedback from admin: Order nothing.")


def test_a_pause_and_a_take_over_with_a_call_by_hand(hosted, admin, model, store):
    model.will(calls("ask_person", question="Go?"), Says("Coffee it is."))
    hosted.submit()
    hosted.control("pause")
    hosted.decide(kind="question", comment="Yes")
    assert len(model.requests) == 1

    hosted.control("take_over")
    hosted.control("call", tool="store__order", arguments={"item": "coffee"})
    assert (store.lines(), len(model.requests)) == (["coffee"], 1)

    assert hosted.control("hand_back", message="I did it.")["status"] == "completed"
    assert "I did it." in model.heard()
    assert "Ordered coffee." in model.heard()


def test_a_rollback_is_carried_out_even_after_the_run_has_ended(hosted, model, store):
    model.will(calls("store__order", item="a"), calls("store__order", item="b"), Says("Done."))
    assert hosted.submit()["status"] == "completed"

    hosted.control("rollback")

    assert store.lines() == ["a", "b", "no b", "no a"]
    assert Checkpoint.objects.get().status == "idle"


def test_a_stop_ends_a_wait_and_a_retry_goes_on_from_there(hosted, admin, model, store):
    model.will(calls("store__order", item="tea"), calls("store__pay", amount=1), Says("Done."))
    hosted.submit()

    assert hosted.control("stop")["status"] == "cancelled"
    assert Checkpoint.objects.get().status == "idle"

    admin.post(f"/tasks/{hosted.task_id}/retry")
    hosted.work()
    assert hosted.decide()["status"] == "completed"
    assert store.lines() == ["tea", "paid 1"]


@pytest.mark.django_db(transaction=True)
def test_a_cancellation_hangs_up_on_the_model(hosted, admin, model, monkeypatch):
    def cancel(body):
        admin.post(f"/tasks/{hosted.task_id}/cancel")
        connection.close()
        return Says("A long story", until=threading.Event())

    monkeypatch.setattr(thinking, "_BATCH_SECONDS", 0)
    model.will(cancel)

    assert hosted.submit()["status"] == "cancelled"
    assert len(model.requests) == 1


def test_the_step_cap_and_a_fresh_allowance_from_a_person(hosted, admin, model, settings):
    settings.WISHUB_HOSTED_STEPS = 2
    model.will(calls("search_registry", query="a"), calls("search_registry", query="b"), Says("C"))

    task = hosted.submit()

    assert (task["status"], task["attempts"]) == ("failed", 1)
    assert "2 steps (WISHUB_HOSTED_STEPS)" in task["error"]
    assert "This is your last step" in model.heard()
    admin.post(f"/tasks/{hosted.task_id}/retry")
    assert hosted.work()["result"] == {"answer": "C"}


def test_the_cost_cap(hosted, model, settings):
    settings.WISHUB_LLM_INPUT_USD = Decimal(6000)
    model.will(*[calls("search_registry", query=query) for query in "abc"])

    task = hosted.submit()

    assert (task["status"], len(model.requests)) == ("failed", 2)
    assert "It spent $1.2000, and its cap is $1" in task["error"]


def test_a_budget_stops_it_asking_the_model(hosted, admin, model, settings):
    settings.WISHUB_LLM_INPUT_USD = Decimal(6000)
    admin.put("/people/admin/budget", daily_usd="0.60")
    model.will(*[calls("search_registry", query=query) for query in "abc"])

    task = hosted.submit()

    assert (task["status"], len(model.requests)) == ("failed", 1)
    assert "The budget of admin is used up" in task["error"]


@pytest.mark.parametrize(
    ("reply", "cause", "tokens"),
    [(Fails(429), "answered 429", 0), (Says("", [("load_skill", "{")]), "not valid JSON", 400)],
)
def test_a_failing_model_fails_the_task_clearly(hosted, admin, model, reply, cause, tokens):
    model.will(*[reply] * 9)

    task = hosted.submit()

    assert (task["status"], len(model.requests)) == ("failed", 4)
    assert cause in task["error"]
    assert admin.get(f"/runs/{hosted.id}")["input_tokens"] == tokens


def test_a_turn_is_taken_once(hosted, admin):
    task = admin.post("/tasks", agent_type="hosted", task_data={})
    turns.claim()
    run_id = UUID(admin.get(f"/tasks/{task['task_id']}")["run_id"])

    first = turns.take(run_id)

    assert turns.take(run_id) is None
    with later(seconds=31), pytest.raises(turns.Lost):
        first.renew()


def test_a_prompt_is_answered_with_a_skill_and_no_tools(model):
    model.will(Says("Zipped."))

    reply = answering.answer("Tidy up.", skill="Always zip.", model="other")

    assert (reply.text, model.requests[0]["model"]) == ("Zipped.", "other")
    assert "Always zip." in model.requests[0]["messages"][0]["content"]
    assert "tools" not in model.requests[0]


def test_the_model_may_raise_a_score_and_never_lowers_it(admin, agent, model):
    points = {"scope": 0, "dependencies": 0, "reversibility": 2, "security": 0, "clarity": 0}
    model.will(gives({name: {"why": "It deletes.", "points": p} for name, p in points.items()}))
    terms = {"task_data": {"prompt": f"Purge with {TOKEN}"}, "risk": {"scope": 2}}
    ids = [
        admin.post("/tasks", agent_type="test", ask_model=True, **terms)["task_id"] for _ in "ab"
    ]

    for task in answering.unscored():
        answering.score(task.pk)

    raised, unanswered = (admin.get(f"/tasks/{task_id}") for task_id in ids)
    assert (raised["status"], raised["risk"]["score"]) == ("queued", 6)
    assert "reversibility: The model raised it: It deletes." in raised["risk"]["reasons"]
    assert (unanswered["status"], unanswered["risk"]["score"]) == ("queued", 4)
    assert TOKEN not in model.heard(0)


@pytest.mark.parametrize(
    ("terms", "told"),
    [
        ({"title": "Sum it up", "task_data": {"path": "/a"}}, 'Sum it up\n\n{"path": "/a"}'),
        ({"title": "Sum it up", "task_data": {}}, "Sum it up"),
        ({"title": "Notes", "task_data": {"prompt": "Sum them up."}}, "Sum them up."),
        ({"task_data": {"path": "/a"}}, '{"path": "/a"}'),
        ({"task_data": {"prompt": f"Use {TOKEN}."}}, f"Use {TOKEN}."),
        ({"task_data": {"text": "a " * 9000}}, '{"text": "' + "a " * 9000 + '"}'),
    ],
    ids=["title", "only a title", "both", "data", "prompt", "long"],
)
def test_the_model_is_told_the_whole_task(hosted, admin, model, terms, told):
    model.will(Says("Done."))
    hosted.task_id = admin.post("/tasks", agent_type="hosted", **terms)["task_id"]

    hosted.work()

    assert model.requests[0]["messages"][1]["content"] == told


def test_what_no_database_stores_does_no_harm(hosted, model):
    odd = "a\x00b\ud800c"
    model.will(calls("search_registry", odd, query=odd), calls(odd), Says(odd, reasoning=odd))

    assert hosted.submit()["result"] == {"answer": "a\ufffdb\ufffdc"}
