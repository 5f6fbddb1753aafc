from apps.approvals import decisions
from tests.support.chat import Says, calls, gives
from tests.support.clock import later

MEDIUM = {"scope": 2, "dependencies": 1}
COMPLEX = {"scope": 2, "dependencies": 2, "reversibility": 2}
CRITICAL = COMPLEX | {"security": 2, "clarity": 1}

PLAN = {"steps": ["Order", "Test"]}
WAYS = [{"name": name, "pros": "Fast", "cons": "Dear"} for name in ("Buy", "Make")]
OPTIONS = {"options": WAYS, "chosen": "Buy"} | PLAN
RISKS = OPTIONS | {"risks": ["It is late"], "estimated_seconds": 60}
SOUND = {"weakness": "One source.", "is_sound": True, "how_to_check": "Read the book."}


def review(supported_by=(), test=None, passed=None):
    return gives(SOUND | {"supported_by": supported_by, "test": test, "test_passed": passed})


def phases(hosted):
    return [event["text"] for event in hosted.events("phase")]


def test_a_medium_task_is_planned_criticised_and_refined(hosted, admin, model):
    unsound = gives(SOUND | {"is_sound": False, "weakness": "Too vague."})
    model.will(gives(PLAN), Says("Some."), unsound, Says("Three."), gives(SOUND))

    task = hosted.submit(risk=MEDIUM)

    assert (task["status"], task["result"]["answer"]) == ("completed", "Three.")
    assert task["evidence"]["level"] == 2
    assert phases(hosted) == ["plan", "implement", "test", "refine", "test"]
    assert admin.get(f"/runs/{hosted.id}")["plan"] == PLAN["steps"]
    assert [e["text"] for e in hosted.events("critique")] == ["Too vague.", "One source."]
    assert "Too vague." in model.heard(3)


def test_an_answer_that_it_doubts_goes_to_a_person_who_may_send_it_back(hosted, model):
    model.will(gives(PLAN), *[Says("Some."), gives(SOUND | {"is_sound": False})] * 3)
    assert hosted.submit(risk=MEDIUM)["stage"] == "review"

    model.will(Says("Three."), gives(SOUND))
    hosted.decide("reject", "task_result", comment="Count them.")

    assert hosted.retry_when_due()["result"] == {"answer": "Three."}
    assert "Feedback from admin: Count them." in model.heard()


def test_a_complex_task_weighs_options_and_cites_only_real_actions(hosted, model, store):
    model.will(gives(OPTIONS), calls("store__order", item="tea"), Says("Ordered."))
    model.will(review([7]), review([1]))

    task = hosted.submit(risk=COMPLEX)

    assert (task["status"], task["evidence"]["level"]) == ("completed", 3)
    assert hosted.events("options")[0]["data"] == {"options": WAYS, "chosen": "Buy"}
    cited = [item["cites"] for item in task["evidence"]["items"] if item["kind"] == "action"]
    assert cited == [hosted.actions()[0]["action_id"]]


def test_a_complex_task_with_nothing_to_cite_goes_to_a_person(hosted, model):
    model.will(gives(OPTIONS), Says("Trust me."), gives(SOUND))

    assert hosted.submit(risk=COMPLEX)["stage"] == "review"


def test_a_critical_task_waits_for_its_plan_and_backtracks(hosted, admin, model, store):
    model.will(gives(RISKS))
    hosted.submit(risk=CRITICAL)
    assert len(model.requests) == 1
    model.will(calls("store__order", item="bad"), calls("store__run_tests"), Says("Done."))
    model.will(review(test=2, passed=False))
    model.will(calls("store__order", item="good"), calls("store__run_tests"), Says("Now done."))
    model.will(review([3], test=4, passed=True))

    task = hosted.decide("modify", "plan", arguments={"steps": ["Order the good one"]})

    assert "1. Order the good one" in model.heard(1)
    assert "Sent to be undone: store__order(item: bad)" in model.heard(5)
    assert store.lines() == ["bad", "no bad", "good"]
    assert (task["status"], task["evidence"]["level"]) == ("completed", 4)


def test_a_plan_that_nobody_confirms_fails_the_task(hosted, model):
    model.will(gives(RISKS))
    hosted.submit(risk=CRITICAL)

    with later(days=2):
        decisions.enforce_deadlines()
        task = hosted.work()

    assert (task["status"], len(model.requests)) == ("failed", 1)
    assert "Nobody confirmed its plan" in task["error"]


def test_a_doubted_answer_with_no_step_left_goes_to_a_person(hosted, model, settings):
    settings.WISHUB_HOSTED_STEPS = 1
    model.will(gives(PLAN), Says("Some."), gives(SOUND | {"is_sound": False}))

    task = hosted.submit(risk=MEDIUM)

    assert (task["stage"], task["result"]) == ("review", {"answer": "Some."})


def test_a_retry_asks_again_about_a_plan_that_was_cancelled(hosted, admin, model):
    model.will(gives(RISKS))
    hosted.submit(risk=CRITICAL)
    assert hosted.decide("reject", "plan", comment="Not today.")["status"] == "cancelled"

    admin.post(f"/tasks/{hosted.task_id}/retry")
    hosted.work()

    assert hosted.asked("plan")["status"] == "pending"
