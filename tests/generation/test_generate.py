import threading
from uuid import UUID

import pytest

from apps.audit.models import Event
from apps.generation import drafting, work
from apps.verification import work as reviewing
from apps.verification.models import Review
from tests.support.chat import ChatServer, Fails, Says, gives
from tests.support.clock import later
from tests.support.units import publish

BODY = (
    "List the log files that are older than a week. Pack them into one archive for each month, "
    "check that the archive opens, and only then delete the files that went into it."
)
LABELS = {"title": "Tidy logs", "description": "Use when logs pile up."}
CODE = "def run(inputs):\n    return {'n': inputs['n'] * 2}\n"
SECRET = "AKIA" + "Q7WXZ3LKJ5MNB2VC"


@pytest.fixture
def model(settings):
    with ChatServer() as server:
        server.set_in(settings)
        yield server


def start(caller, **fields):
    return caller.post("/wisdom-cores/generate?wait=0", **fields)["generation_id"]


def finish(started):
    """A busy machine may leave the checks to a worker."""
    work.draft(UUID(started))
    for review in Review.objects.filter(level="L1"):
        reviewing.carry_out(review.pk)
    work.tidy()


def generate(caller, **fields):
    started = start(caller, **fields)
    finish(started)
    return caller.get(f"/generations/{started}")


def test_a_skill_is_a_draft_until_a_person_approves(admin, agent, model):
    model.will(Says(BODY), gives(LABELS))

    made = generate(admin, prompt="Tidying logs", domain="engineering", context={"os": "BSD"})

    assert (made["status"], made["version_state"]) == ("succeeded", "draft")
    assert made["wisdom_core"]["layer_3"] == LABELS | {"explanation": BODY}
    assert all(part in model.heard(0) for part in ("Tidying logs", "engineering", "BSD"))
    path = f"/wisunits/{made['wisdom_core_id']}"
    assert agent.request("GET", path).status == 404
    admin.decide(made["approval_id"])
    assert (agent.get(path)["kind"], agent.get(path)["domain"]) == ("skill", "engineering")
    events = Event.objects.filter(subject_type="generation").order_by("id")
    assert [e.kind for e in events] == [
        f"generation.{what}" for what in ("requested", "started", "drafted", "succeeded")
    ]


@pytest.mark.parametrize(("doubled", "code"), [(4, ""), (5, "GEN_001")])
def test_code_must_pass_its_examples(agent, model, doubled, code):
    examples = [{"input": {"n": 2}, "output": {"n": doubled}}]
    model.will(Says(f"```python\n{CODE}```"), gives(LABELS | {"examples": examples}))

    made = generate(agent, prompt="Double n", kind="code")

    assert made["wisdom_core"]["layer_1"] == {"code": {"language": "python", "content": CODE}}
    assert (made["error_code"], made["approval_id"] is None) == (code, bool(code))


def test_it_waits_for_checks_that_take_longer(admin, model, monkeypatch):
    monkeypatch.setattr(work.verification, "try_now", lambda version: None)
    model.will(Says(CODE), gives(LABELS))
    wrong = [{"input": {"n": 2}, "output": {"n": 5}}]
    started = start(admin, prompt="Double n", kind="code", examples=wrong)
    work.draft(UUID(started))
    work.tidy()
    made = admin.get(path := f"/generations/{started}")
    assert (made["status"], len(made["waiting_for"])) == ("running", 1)

    reviewing.carry_out(Review.objects.get().pk)
    work.tidy()

    assert admin.get(path)["error_code"] == "GEN_001"
    model.will(Says(CODE), gives(LABELS))
    again = generate(admin, prompt="Double n", kind="code", examples=wrong)
    assert (again["version_id"], again["error_code"]) == (made["version_id"], "GEN_001")


def test_a_namespaces_reviews_come_before_the_approval(admin, model):
    admin.post("/namespaces", name="strict", required_reviews=["L2"])
    model.will(Says(BODY), gives(LABELS))

    made = generate(admin, prompt="Logs", namespace="strict")

    assert (made["status"], made["approval_id"]) == ("succeeded", None)
    assert "L2" in made["waiting_for"][0]
    publishing = f"/wisunits/{made['wisdom_core_id']}/drafts/{made['version_id']}/publish"
    assert admin.request("POST", publishing).refusal == (409, "not_verified")


def test_the_callers_title_and_examples_stand(admin, model):
    examples = [{"input": {"n": 7}, "output": {"n": 14}}]
    model.will(Says(CODE), gives(LABELS))
    made = generate(admin, title="Twice", description="Double n", kind="code", examples=examples)
    assert made["wisdom_core"]["layer_3"] == LABELS | {"title": "Twice", "examples": examples}


def test_a_run_is_told_masked(admin, agent, run, model):
    path = "/wisdom-cores/generate?wait=0"
    assert admin.request("POST", path, {"run_id": run.id}).refusal == (409, "run_not_succeeded")
    run.report(run.propose("read_file", {"path": "/work/app.log"}), output="412 lines")
    run.finish(output=f"Done with {SECRET}")
    assert admin.new_agent().request("POST", path, {"run_id": run.id}).status == 404
    model.will(Says(BODY), gives(LABELS))

    made = generate(agent, run_id=run.id, prompt=f"Mind {SECRET}")

    assert made["status"] == "succeeded"
    assert all(part in model.heard(0) for part in ("/work/app.log", "412 lines", "Done with"))
    assert SECRET not in model.heard(0) + made["prompt"]


def test_an_exact_copy_gives_the_unit_and_a_near_one_its_match(admin, model):
    first = publish(admin, "Old logs", LABELS["description"], skill={}, explanation=BODY)
    model.will(Says(BODY), gives(LABELS), Says(f"{BODY} Then rest."), gives(LABELS))

    copy, near = generate(admin, prompt="Logs"), generate(admin, prompt="Logs")

    assert (copy["wisdom_core_id"], copy["existing"], copy["approval_id"]) == (first, True, None)
    assert (near["existing"], near["version_state"]) == (False, "draft")
    assert [(each["wisunit_id"], each["kind"]) for each in near["duplicates"]] == [(first, "near")]


@pytest.mark.parametrize(
    ("replies", "kind", "cause"),
    [
        ([Says("No.")], "code", "no valid Python"),
        ([Says(BODY), *[Says("No.")] * 4], "skill", "not valid JSON"),
        ([Says(BODY), gives(LABELS | {"title": " "})], "skill", "may not be blank"),
        ([Fails(401)], "skill", "WISHUB_LLM_KEY"),
    ],
)
def test_an_unusable_reply_fails_it(admin, model, replies, kind, cause):
    model.will(*replies)
    made = generate(admin, prompt="Something", kind=kind)
    assert (made["status"], made["error_code"]) == ("failed", "WC_GEN_001")
    assert cause in made["error"]
    assert admin.get("/wisunits?status=draft")["total"] == 0


def test_a_worker_that_was_given_up_saves_nothing(admin, model, monkeypatch):
    model.will(Says(BODY), gives(LABELS))
    document_for = drafting.document_for

    def stall(generation):
        work.draft(generation.pk)
        work.tidy()
        assert admin.get(f"/generations/{generation.pk}")["status"] == "running"
        with later(minutes=5):
            work.tidy()
        return document_for(generation)

    monkeypatch.setattr(drafting, "document_for", stall)
    made = generate(admin, prompt="Logs")

    assert (made["status"], made["error"]) == (
        "failed",
        "Its worker stopped before it had finished.",
    )
    assert len(model.requests) == 2
    assert admin.get("/wisunits?status=draft")["total"] == 0


def test_namespaces_hold_when_asking_reading_and_saving(admin, model):
    member, outsider = admin.new_person("operator"), admin.new_person("operator")
    admin.post("/namespaces", name="inner", readers=[f"person:{member.name}"])
    wanted = {"prompt": "Logs", "namespace": "inner"}
    assert outsider.request("POST", "/wisdom-cores/generate", wanted).status == 403
    started = start(member, **wanted)
    assert outsider.get("/generations")["total"] == 0
    admin.patch("/namespaces/inner", readers=["person:admin"])
    model.will(Says(BODY), gives(LABELS))

    work.draft(UUID(started))

    assert "may not write" in admin.get(f"/generations/{started}")["error"]


def test_refusals(admin, model):
    def refusal(**body):
        return admin.request("POST", "/wisdom-cores/generate?wait=0", body).refusal

    assert refusal(prompt=" ") == refusal(prompt="A", domain="cooking") == (400, "invalid_request")
    assert refusal(description="A", strategy="plugin") == (404, "WC_GEN_003")
    assert refusal(prompt="A", context={"a": "b" * 100_000}) == (413, "too_large")
    for _each in range(10):
        start(admin, prompt="A")
    assert refusal(prompt="A") == (429, "rate_limited")


def test_with_no_model_it_says_how_to_set_one(admin, signed_in):
    reply = admin.request("POST", "/wisdom-cores/generate", {"prompt": "Logs"})
    assert reply.refusal == (400, "no_model")
    assert "WISHUB_LLM_URL" in reply.error["message"]
    page = signed_in.get("/generate").text
    assert "WISHUB_LLM_URL" in page
    assert "<textarea" not in page


def test_the_page_drafts_from_a_run_and_shows_text_as_text(signed_in, run, model):
    run.finish()
    assert f'name="run_id" value="{run.id}"' in signed_in.get(f"/generate?run_id={run.id}").text
    assert signed_in.get("/generate?run_id=x").status_code == 400
    model.will(Says("Press <b>here</b>."), gives(LABELS))

    url = signed_in.post("/generations", {"run_id": run.id, "kind": "skill"}).url
    finish(url.rpartition("/")[2])

    page = signed_in.get(url).text
    assert "Press &lt;b&gt;here&lt;/b&gt;." in page
    assert "Review the draft" in page


def test_a_live_hub_answers_a_waiting_caller_and_outlives_its_lease(make_hub):
    slow = threading.Event()
    with ChatServer(Says(BODY, until=slow), gives(LABELS), Fails(401)) as server:
        hub = make_hub(**server.env, WISHUB_LEASE_SECONDS="1")
        hub.add_admin()
        hub.start()
        early = hub.admin.post("/wisdom-cores/generate?wait=2.5", prompt="Logs")
        assert early["status"] in ("pending", "running")
        slow.set()
        made = hub.admin.get(f"/generations/{early['generation_id']}?wait=30")
        assert (made["status"], made["version_state"]) == ("succeeded", "draft")
        failed = hub.admin.request("POST", "/wisdom-cores/generate", {"prompt": "Logs"})
        assert failed.refusal == (500, "WC_GEN_001")
