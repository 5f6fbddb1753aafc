import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from apps.core.access import SYSTEM, Caller
from apps.trust.models import Check
from apps.verification import automatic, services, work
from apps.verification.models import Review
from apps.wisunits import contents, registry
from apps.wisunits import services as units
from apps.wisunits.models import Unit
from tests.support.clock import later
from tests.support.reviewing import DOUBLE, PIPED, Subject, coded, work_off, written
from tests.support.units import document

TOKEN = "ghp_" + "R8x2mQ7vLk4Zt9Bw1NcY6pHs3JdF5gUa0EoT"
SCHEMA = {"agent_api": {"input_schema": {"type": "object", "required": ["n"]}}}


def tiers(review):
    return {name: t["cause"] or t["status"] for name, t in review["result"]["tiers"].items()}


def test_sound_code_passes_and_the_report_names_what_it_lacks(admin):
    review = written(admin, coded(layer_1=SCHEMA)).start("L1")
    assert (review["status"], review["score"], review["verified_by"]) == ("passed", 1, "system")
    assert tiers(review) == {
        "functional": "passed",
        "security": "passed",
        "integration": "no_egress",
    }
    bare = written(admin, coded(examples=(), egress_policy="open")).start("L1")
    assert bare["status"] == "passed"
    assert bare["result"]["lacks"] == ["functional", "security", "integration"]
    assert list(tiers(bare).values()) == ["no_examples", "no_input_schema", "no_requests"]


@pytest.mark.parametrize(
    ("unit", "check", "said"),
    [
        (coded(explanation=PIPED), "security_scan", "download_to_shell"),
        (coded(files={"layer_1.code": "a", "b.sh": PIPED}), "security_scan", "b.sh:1"),
        (coded(f"{DOUBLE}\n# {PIPED}", files={"layer_1.code": "a"}), "security_scan", "code:3"),
        (coded(custom_fields={"note": PIPED}), "security_scan", "custom_fields:"),
        (coded(examples=[(1, 2), (2, 4), (3, 7)]), "examples", "Example 3 gave 6, not 7."),
        (coded(examples=[(1, 2), (None, 0)]), "examples", "Example 2 failed"),
    ],
)
def test_a_good_mean_does_not_make_up_for_it(admin, agent, unit, check, said):
    draft = written(agent, unit, reader=admin)
    review = draft.review("L1")
    assert review["score"] >= automatic.PASS_MARK
    assert (review["status"], review["result"]["checks"][check]["status"]) == ("failed", "failed")
    assert said in draft.reviews()["clearance"]["refusals"][0]
    assert admin.pending(agent, "unit_version") == []
    assert draft.publish().refusal == (409, "not_verified")


@pytest.mark.parametrize(
    ("unit", "status", "said"),
    [
        (document(dependencies=["ku_20200101_001"]), "failed", "ku_20200101_001"),
        (coded(dependencies=["ku_20200101_001"]), "passed", "ku_20200101_001"),
        (document(schema={"type": "banana"}), "failed", "no valid JSON Schema"),
        (document(explanation="See [it](notes/a.md)."), "passed", "notes/a.md"),
        (coded("def run(:", examples=()), "failed", "syntax error on line 1"),
        (coded("x = 1", examples=()), "failed", "does not define run"),
    ],
)
def test_other_flaws_lower_the_mean(admin, unit, status, said):
    review = written(admin, unit).start("L1")
    assert (review["status"], review["score"] < 1) == (status, True)
    assert said in review["result"]["summary"]


def test_with_no_sandbox_it_says_so(admin):
    unit = coded()
    unit["layer_1"]["code"]["language"] = "cobol"
    version = written(admin, unit)
    review = version.start("L1")
    assert (review["status"], tiers(review)["functional"]) == ("failed", "not_run")
    assert "no sandbox for cobol" in review["error"]
    assessed = admin.request("POST", "/wisdom-cores/verify", {"wisdom_core_id": version.unit})
    assert assessed.refusal == (400, "WC_VER_002")


def test_a_report_shows_no_secret(admin):
    review = written(admin, coded("def run(i):\n    return i", [(TOKEN, 1)])).start("L1")
    assert "Example 1 gave" in str(review)
    assert TOKEN not in str(review)


def test_only_a_persons_code_reaches_the_network(admin, agent, settings):
    heard = []

    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.path)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        settings.WISHUB_EGRESS_HOSTS = [host]
        code = f"def run(inputs):\n    return fetch('http://{host}/')['status']"
        policy = {"egress_policy": "restricted", "egress_hosts": [host]}
        proposed = written(agent, coded(code, [(1, 200)], policy, title="A")).review("L1")
        assert (proposed["status"], tiers(proposed)["integration"]) == ("passed", "offline")
        assert heard == []
        own = written(admin, coded(code, [(1, 200)], policy, title="B")).start("L1")
        assert (own["status"], tiers(own)["integration"], heard) == ("passed", "passed", ["/"])
        server.shutdown()
    assert written(agent, coded(code, [(1, 200)])).review("L1")["status"] == "failed"


def test_a_candidate_answers_only_for_what_it_made_worse(admin):
    base = written(admin, coded(examples=[(2, 4), (3, 7)], explanation=f"{PIPED}\n\nA."))

    def refusals(**updates):
        with registry.writing(Caller("model", "m")) as writer:
            unit = Unit.objects.get(pk=base.unit)
            version = writer.candidate(unit, contents.changed(unit.head, updates))
            services.begin(version, actor=SYSTEM)
        assert services.clearance(version).waiting
        work_off()
        return " ".join(services.clearance(version).refusals)

    assert refusals(tags=["a"]) == ""
    assert "Example 1 gave 0" in refusals(layer_1=coded("def run(i):\n    return 0")["layer_1"])
    assert "b.sh:1" in refusals(files={"b.sh": PIPED})
    assert admin.get("/approvals")["total"] == 0


def test_a_models_draft_is_verified_and_then_put_to_a_person(admin):
    requester, author = Caller("person", "admin", frozenset({"admin"})), Caller("model", "m")
    saved = units.create_for(requester=requester, author=author, given=document(), note="n")
    assert admin.get("/approvals")["total"] == 0
    services.try_now(saved.version)
    (request,) = admin.get("/approvals")["items"]
    admin.decide(request["approval_id"])
    (version,) = admin.get(f"/wisunits/{saved.unit.pk}/versions")["items"]
    assert (version["status"], version["author_type"]) == ("published", "model")


def test_slow_checks_go_on_in_the_background(admin, agent, monkeypatch):
    monkeypatch.setattr(work, "_PATIENCE_SECONDS", 0)
    saved = agent.post("/wisunits", **coded())
    assert (saved["approval_id"], saved["clearance"]["is_clear"]) == (None, False)
    work_off()
    assert len(admin.pending(agent, "unit_version")) == 1


def test_a_dead_worker_is_replaced_and_its_late_verdict_dropped(admin, agent, monkeypatch):
    monkeypatch.setattr(work, "_PATIENCE_SECONDS", 0)
    saved = agent.post("/wisunits", **coded())
    review_id = Review.objects.get().pk
    for status in "pending", "pending", "failed":
        dead = work._take(review_id)
        work.tidy()
        assert Review.objects.get().status == "in_progress"
        with later(minutes=5):
            work.tidy()
        work._work(dead, None)
        assert Review.objects.get().status == status
    draft = Subject(agent, saved)
    assert "worker stopped" in draft.review("L1")["error"]
    assert draft.start("L1")["status"] == "passed"
    assert len(admin.pending(agent, "unit_version")) == 1


def test_the_score_counts_for_the_agents_own_run(admin, agent, run):
    scores = Check.objects.filter(run_id=run.id).order_by("score").values_list("score", flat=True)
    right = written(agent, coded(title="Right"), run_id=run.id, reader=admin)
    written(agent, coded(title="Approved"), run_id=run.id)
    written(agent, coded(examples=[(1, 3)], title="Wrong"), run_id=run.id)
    assert list(scores.all()) == [0]
    assert right.publish().status == 200
    admin.decide(admin.pending(agent, "unit_version")[0]["approval_id"])
    assert list(scores.all()) == [0, 1, 1]
    body = document() | {"run_id": run.id}
    assert admin.new_agent().request("POST", "/wisunits", body).status == 404
    assert admin.request("POST", "/wisunits", body).status == 403


def test_some_of_the_checks_clear_nothing(admin, agent):
    draft = written(agent, document(explanation=PIPED))
    assert PIPED not in str(draft.saved["warnings"])
    assert "did not pass its L1" in draft.saved["warnings"][0]
    assert draft.start("L1", checks=["format_check"])["status"] == "passed"
    assert draft.reviews()["clearance"]["refusals"]
    assert draft.ask("L1", checks=["tea_leaves"]).refusal == (400, "VER_002")


def test_auto_verify_checks_what_is_published_anyway(admin):
    version = written(admin, document(explanation=PIPED), auto_verify=True)
    assert (version.state, version.review("L1")["status"]) == ("published", "failed")


def test_assessing_a_core(admin, settings):
    def assess(ref, *types):
        body = {"wisdom_core_id": ref, "verification_types": types}
        return admin.request("POST", "/wisdom-cores/verify", body)

    def checks(version, *types):
        assess(version.unit, *types)
        work_off()
        found = version.review("L1")["result"]["checks"]
        return {name: check["status"] for name, check in found.items()}

    prose, steady = written(admin), written(admin, coded())
    assert assess(prose.unit, "quality").data["valid"] is True
    assert (
        assess(written(admin, document(explanation=PIPED)).unit, "quality").data["valid"] is False
    )
    settings.WISHUB_SANDBOX_SECONDS = 300
    both = {"consistency": "passed", "performance": "passed"}
    assert checks(steady, "consistency", "performance") == both
    dice = written(admin, coded("import random\ndef run(i):\n    return random.random()"))
    assert checks(dice, "consistency") == {"consistency": "failed"}
    assert assess("ku_20200101_001", "quality").refusal == (404, "WC_VER_001")
    assert assess(prose.unit, "plugin").refusal == (404, "WC_VER_003")
