import csv
import io
import json
import math

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.audit import chain
from apps.domains.models import Domain, KeptRun
from apps.retention import history, pruning
from tests.support.clock import later
from tests.support.everything import TOKEN
from tests.support.forgetting import forget_rules

RECORD = {"to": "lab", "body": "Patient: Maria Okafor, MRN 00482913, DOB 1961-04-02. Dx E11.9."}
OWN = """\
name: badges
title: Badges
detectors:
  - {kind: badge, label: Badge number, pattern: 'B-[0-9]{6}'}
rules:
  - {name: No badges outside, effect: deny, outside: true, finds: [badge]}
"""


def held(run, tool, arguments):
    action = run.propose(tool, arguments)
    assert action["execute"] == (action["status"] != "pending")
    return not action["execute"]


def report(person, name="medical"):
    reply = person.request("GET", f"/domains/{name}/report")
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))


def test_a_patient_record_waits_for_the_privacy_group(admin, run, officer, enable):
    assert not held(run, "send", RECORD)
    enable("medical")

    action = run.propose("send", RECORD)

    assert action["status"] == "pending"
    seen = json.dumps(
        [admin.get(f"/approvals/{action['approval_id']}"), run.events()[-1]], ensure_ascii=False
    )
    assert "medical: A patient record leaves" in seen
    assert not any(text in seen for text in ("Okafor", "00482913", "1961-04-02"))
    assert admin.answer(action["approval_id"]).status == 403
    officer.decide(action["approval_id"])
    claimed = run.propose("send", RECORD, key=action["key"])
    assert (claimed["execute"], claimed["arguments"]) == (True, RECORD)


def test_only_calls_that_reach_outside_are_held_and_only_while_the_pack_is_on(admin, run, enable):
    enable("medical")

    assert held(run, "search", {"query": "MRN 00482913"})
    assert held(run, "never_verified", {"patient_id": 17})
    assert not held(run, "add_note", {"text": RECORD["body"]})
    assert not held(run, "send", {"to": "lab", "body": "Be patient. The Patient Portal is down."})
    admin.post("/domains/medical/disable")
    assert not held(run, "send", RECORD)


def test_an_identifier_from_an_earlier_call_is_known_without_its_caption(run, enable):
    enable("medical")
    assert not held(run, "send", {"body": "00482913 has diabetes."})

    assert not held(run, "add_note", {"mrn": "00482913"})

    assert held(run, "send", {"body": "00482913 has diabetes."})


def test_packs_add_no_query_to_the_gate(admin, run, enable):
    def queries(arguments):
        run.propose("send", {})
        with CaptureQueriesContext(connection) as made:
            run.report(run.propose("add_note", arguments), output=arguments)
        return len(made)

    # A call with anything masked also stores the run's secrets.
    without = [queries({"text": "Lunch"}), queries({"text": "4111 1111 1111 1111"})]
    for name in ("medical", "finance", "legal", "education"):
        enable(name)
    admin.request("PUT", "/domains/finance/screening", raw=b"name\nIvan Petrov\n").data  # noqa: B018

    assert [queries({"text": "Lunch"}), queries({"text": RECORD["body"]})] == without


def test_a_large_amount_needs_two_of_the_group(admin, run, officer, enable):
    second = admin.new_person("approver", groups=["privacy"])
    enable("finance", amount="500")
    assert not held(run, "refund", {"amount": 500})

    request = run.propose("refund", {"amount": 501})["approval_id"]

    assert officer.decide(request)["status"] == "pending"
    assert second.decide(request)["status"] == "approved"
    votes = [row["who"] for row in report(admin, "finance") if row["what"] == "approval.voted"]
    assert votes == ["officer", second.name]
    assert held(run, "send", {"amount": "a lot"})


def test_finance_holds_what_has_a_valid_checksum_or_is_listed(admin, run, enable):
    assert "no screening list" in " ".join(enable("finance")["warnings"])
    admin.request("PUT", "/domains/finance/screening", raw="name\nJosé Núñez\n".encode()).data  # noqa: B018
    refused = admin.request("PUT", "/domains/finance/screening?file=a.csv", raw=b"name\nAb\n#N/A")

    assert refused.error["details"] == {"file": "a.csv", "line": 3}
    assert held(run, "send", {"first": "JOSE", "last": "Nunez"})
    assert not held(run, "read_file", {"path": "/work/Jose Nunez"})
    for good in ("4111 1111 1111 1111", "DE89370400440532013000", "US0378331005"):
        assert held(run, "send", {"to": good})
        assert not held(run, "send", {"to": good[:-1] + "7"})
    admin.delete("/domains/finance/screening")
    assert not held(run, "send", {"to": "Jose Nunez"})


def test_legal_and_education_hold_their_data(run, enable):
    enable("legal")
    enable("education")

    assert held(run, "send", {"subject": "ATTORNEY-CLIENT PRIVILEGED"})
    assert held(run, "send", {"students": [{"name": "Li Wei", "grade": "B"}]})
    assert not held(run, "send", {"body": "Students meet the client's attorney."})


def test_access_is_for_the_group_is_logged_and_times_out(admin, run, officer, enable):
    enable("medical")
    action = run.propose("read_file", {"path": "/work/a"})
    run.report(action, output={"patient": {"name": "Maria Okafor"}, "key": TOKEN})
    wish = {"action_id": action["action_id"], "reason": "=1+1"}
    assert "Okafor" not in json.dumps(admin.get(f"/actions/{action['action_id']}"))
    assert admin.request("POST", "/domains/medical/access", wish).status == 403

    at = "/domains/medical/access/" + officer.post("/domains/medical/access", **wish)["access_id"]

    with later(minutes=14):
        seen = officer.get(at)["output"]
    assert seen == {"patient": {"name": "Maria Okafor"}, "key": "[masked:github_token:1]"}
    assert admin.new_person("viewer", groups=["privacy"]).request("GET", at).status == 404
    with later(minutes=15):
        assert officer.request("GET", at).refusal == (403, "access_expired")
    assert [(r["who"], r["what"], r["detail"]) for r in report(officer)[1:]] == [
        (run.agent.name, "action.succeeded", ""),
        ("officer", "domain.access_opened", "'=1+1"),
        ("officer", "domain.accessed", ""),
    ]
    assert admin.new_person("approver").request("GET", "/domains/medical/report").status == 403


def test_a_call_cannot_put_itself_in_the_report(admin, run, enable):
    enable("medical")
    run.propose("send", {"packs": ["medical"]})

    assert [row["what"] for row in report(admin)] == ["domain.enabled"]


def test_the_packs_period_takes_the_place_of_the_hubs(admin, trusted, enable, settings):
    settings.WISHUB_RETENTION_DAYS = 5
    enable("medical", retention_days=10)
    runs = [trusted.start_run(), trusted.start_run()]
    for run, text in zip(runs, ["Lunch", RECORD["body"]], strict=True):
        run.report(run.propose("add_note", {"text": text}))
        run.finish()

    def erased(days):
        chain.seal()
        with later(days=days):
            pruning.prune(until=math.inf)
            history.tidy(until=math.inf)
        return [bool(run.get()["erased_at"]) for run in runs]

    assert erased(6) == [True, False]
    enable("medical", retention_days=20)
    admin.post("/domains/medical/disable")
    assert erased(11) == [True, False]
    assert erased(21) == [True, True]
    assert not KeptRun.objects.exists()
    assert "action.proposed" in [row["what"] for row in report(admin)]


def test_a_teams_own_pack_is_added_replaced_and_removed(admin, run, enable):
    assert not admin.post("/domains", yaml=OWN)["enabled"]
    assert admin.request("POST", "/domains", {"yaml": OWN}).refusal == (409, "PLUGIN_001")
    enable("badges")
    assert run.propose("send", {"to": "B-204817"})["status"] == "denied"

    broken = {"yaml": OWN.replace("[badge]", "[badges]"), "file": "b.yaml"}
    assert (
        admin.request("PUT", "/domains/badges", broken)
        .error["message"]
        .startswith("b.yaml, line 6")
    )
    assert admin.get("/domains/badges")["yaml"] == OWN
    admin.put("/domains/badges", yaml=OWN.replace("deny", "approve"))
    assert held(run, "send", {"to": "B-204817"})

    assert admin.request("DELETE", "/domains/badges").refusal == (409, "pack_enabled")
    assert admin.request("DELETE", "/domains/legal").refusal == (409, "pack_shipped")
    admin.post("/domains/badges/disable")
    admin.delete("/domains/badges")
    assert admin.request("GET", "/domains/badges").refusal == (404, "PLUGIN_002")


def test_a_packs_denial_reaches_a_call_that_was_approved_before(admin, agent, enable):
    run, call = agent.start_run(), {"amount": 1, "to": "B-204817"}
    action = run.propose("refund", call)
    admin.decide(action["approval_id"])
    admin.post("/domains", yaml=OWN)
    enable("badges")

    assert run.propose("refund", call, key=action["key"])["status"] == "denied"


def test_two_packs_cannot_define_one_kind(admin, enable):
    copy = admin.get("/domains/medical")["yaml"].replace("name: medical", "name: clinic")
    admin.post("/domains", yaml=copy)
    enable("medical")

    reply = admin.request("POST", "/domains/clinic/enable", {"group": "g"})

    assert reply.refusal == (409, "PLUGIN_001")


@pytest.mark.once
def test_a_stored_pack_that_cannot_be_read_holds_every_call(admin, run, enable):
    admin.post("/domains", yaml=OWN)
    enable("badges")
    Domain.objects.update(source="name: badges")
    forget_rules()

    assert held(run, "read_file", {"path": "/work/a"})
    assert "line 1" in admin.get("/domains/badges")["warnings"][0]
