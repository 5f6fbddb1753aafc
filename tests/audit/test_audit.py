import csv
import hashlib
import io
import json

import pytest
from django.db import connection

from apps.audit import chain
from apps.audit import services as audit
from apps.audit.models import Event
from apps.core import db
from apps.core.access import SYSTEM, Caller


@pytest.fixture
def log(db):
    for number in range(1, 6):
        audit.record("test.event", actor=SYSTEM, subject=("test", number), data={"n": number})
    chain.seal()


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


@pytest.mark.parametrize(
    ("tampering", "problem"),
    [
        (
            "UPDATE audit_event SET data = '{\"n\":9}' WHERE position = 3",
            "Entry 3 (test.event) was altered",
        ),
        (
            "UPDATE audit_event SET data = 'not json' WHERE position = 3",
            "Entry 3 (test.event) was altered",
        ),
        (
            "UPDATE audit_event SET data = 'not json' WHERE position = 5",
            "Entry 5 (test.event) was altered",
        ),
        (
            "UPDATE audit_event SET actor = 'other' WHERE position > 1",
            "Entry 2 (test.event) was altered",
        ),
        (
            "UPDATE audit_event SET created_at = '2020-01-01 00:00:00'",
            "Entry 1 (test.event) was altered",
        ),
        ("DELETE FROM audit_event WHERE position = 2", "Entry 2 is missing"),
        ("DELETE FROM audit_event WHERE position > 3", "Entry 4 is missing"),
        ("UPDATE audit_event SET position = NULL WHERE position = 5", "Entry 5 is missing"),
        ("DELETE FROM audit_chainhead", "Entry 1 lies beyond the head"),
    ],
)
def test_verify_names_the_first_fault(log, tampering, problem):
    assert chain.verify().ok
    sql(tampering)
    assert problem in chain.verify().problem


def test_an_anchor_exposes_a_log_that_was_rewritten_whole(log):
    anchor = chain.verify().head
    assert chain.verify(anchor=anchor).ok
    sql("UPDATE audit_event SET actor = 'other', position = NULL")
    sql("DELETE FROM audit_chainhead")
    chain.seal()
    assert chain.verify().ok
    assert "rewritten" in chain.verify(anchor=anchor).problem


def test_sealing_and_verifying_cross_batches(db):
    Event.objects.bulk_create(Event(kind="test.event") for _ in range(1100))
    chain.seal()
    result = chain.verify()
    assert (result.ok, result.entries, result.unsealed) == (True, 1100, 0)


def test_the_models_refuse_to_change_it(log):
    event = Event.objects.first()
    for change in event.save, event.delete, Event.objects.all().delete, Event.objects.update:
        with pytest.raises(TypeError, match="append-only"):
            change()


def test_a_change_that_is_rolled_back_leaves_no_event(transactional_db):
    @db.atomic()
    def fail():
        audit.record("test.event", actor=SYSTEM, subject=("test", 1))
        raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert not Event.objects.exists()


def test_filters(admin, agent, run):
    run.report(run.propose("read_file", {"path": "/a"}))

    def kinds(query):
        return [event["kind"] for event in admin.get(f"/audit?{query}")["items"]]

    assert kinds("kind=action") == ["action.succeeded", "action.proposed"]
    assert kinds(f"run_id={run.id}&kind=run.started") == ["run.started"]
    assert kinds(f"actor=admin&agent_id={agent.name}&kind=tools") == ["tools.verified"]
    assert kinds("until=2020-01-01T00:00") == kinds("since=2999-01-01T00:00") == []


def test_an_export_can_be_checked_by_the_documented_formula(admin, run):
    run.note("log", text="汉字\u2028\n", data={"z": 1.0, "a": 1e22})
    chain.seal()

    def sha256(value, **options):
        text = json.dumps(value, separators=(",", ":"), **options)
        return hashlib.sha256(text.encode()).hexdigest()

    previous = "0" * 64
    lines = admin.request("GET", "/audit/export").content.decode().splitlines()
    for entry in map(json.loads, lines):
        stated = entry.pop("hash")
        previous = sha256(
            entry | {"data": sha256(entry["data"]), "previous": previous}, sort_keys=True
        )
        assert stated == previous
    assert len(lines) == Event.objects.count()


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1"])
def test_csv_cells_stay_text(admin, text):
    audit.record(
        "test.event", actor=Caller("person", text), subject=("test", 1), data={"t": "汉,\n"}
    )
    content = admin.request("GET", "/audit/export?format=csv&kind=test").content.decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(content, newline=""))
    assert row["actor"] == "'" + text
    assert json.loads(row["data"]) == {"t": "汉,\n"}
