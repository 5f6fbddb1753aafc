"""The hand-written reads and gathered writes must do just what the ORM would."""

import random
import uuid
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import IntegrityError, OperationalError, connection
from django.forms.models import model_to_dict
from django.utils import timezone

from apps.accounts.models import User
from apps.agents.models import Agent
from apps.core import db, rows
from apps.core.rows import statements
from apps.runs.models import Halt, Run, RunStatus

BY_AGENT = rows.Lookup(Halt, "agent_id = %s")
BY_THROWER = rows.Lookup(Halt, "thrown_by = %s ORDER BY agent_id")
LOCKED = rows.Lookup(Halt, "agent_id = %s", lock=True)

pytestmark = pytest.mark.django_db


class Undone(Exception):
    pass


def halt(name, by="a", reason=""):
    return rows.new(Halt, agent_id=name, thrown_by=by, reason=reason)


def stored():
    return {each.agent_id: (each.thrown_by, each.reason) for each in Halt.objects.all()}


def test_a_row_is_made_stored_and_read_as_the_orm_does_it(agent):
    given = {
        "agent": Agent.objects.get(pk=agent.name),
        "owner": User.objects.get(),
        "title": "100% '; DROP TABLE x; -- %s $1 \\ 日本",
        "status": RunStatus.PAUSED,
        "memory": {"a": [1.5, None, "é"]},
        "output": {"z": 1, "a": 2**70},
        "model_cost": Decimal("0.000001"),
        "progress": 1,
        **dict.fromkeys(("created_at", "changed_at", "active_at"), timezone.now()),
        "lease_until": timezone.now() + timedelta(days=1),
    }
    by_orm = Run.objects.create(**given)
    with db.atomic():
        ours = rows.add(rows.new(Run, **given))

    def fields(run):
        return model_to_dict(run, exclude=["id"])

    assert fields(ours) == fields(by_orm)
    assert fields(Run.objects.get(pk=ours.pk)) == fields(Run.objects.get(pk=by_orm.pk))
    assert fields(rows.Lookup(Run, "id = %s").first(ours.pk)) == fields(by_orm)
    assert rows.new(Run).plan is not rows.new(Run).plan


def test_writes_go_together_and_each_row_gets_its_own_id(django_assert_num_queries):
    # The two others are the savepoint's.
    with django_assert_num_queries(3 + 2), db.atomic():
        made = [rows.add(halt(f"n{number}")) for number in range(1100)]
        for each in made:
            db.change(each, reason=each.agent_id)
    assert dict(Halt.objects.values_list("pk", "reason")) == {h.pk: h.agent_id for h in made}


def test_a_value_is_written_as_it_was_when_it_was_set(run):
    with db.atomic():
        row = Run.objects.get(pk=run.id)
        db.change(row, memory={"kept": 1})
        row.memory["never saved"] = 2
    assert Run.objects.get(pk=run.id).memory == {"kept": 1}


def test_an_insert_does_not_overtake_the_update_that_frees_its_name():
    first = rows.insert(halt("taken"))
    with db.atomic():
        rows.add(halt("other"))
        db.change(first, agent_id="moved")
        rows.add(halt("taken"))
    assert set(stored()) == {"taken", "other", "moved"}


def test_a_broken_constraint_is_raised_by_the_block_that_broke_it():
    with db.atomic():
        rows.add(halt("kept"))
        with pytest.raises(IntegrityError), db.atomic():
            rows.add(halt("kept"))
        rows.add(halt("after"))
    assert set(stored()) == {"kept", "after"}


def test_what_was_read_ahead_costs_no_query(django_assert_num_queries):
    rows.insert(halt("x"))
    rows.insert(halt("y"))
    with db.atomic():
        with django_assert_num_queries(2):
            rows.read_ahead((BY_AGENT, "x"), (BY_AGENT, "missing"))
            rows.read_ahead_for_each(BY_THROWER, ["a", "nobody"])
            db.change(BY_AGENT.first("x"), reason="changed")
            assert [each.reason for each in BY_THROWER.all("a")] == ["changed", ""]
            assert (BY_AGENT.first("missing"), BY_THROWER.all("nobody")) == (None, [])
        assert stored()["x"] == ("a", "changed")


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_reads_and_writes_sees_what_a_plain_table_would_hold(seed):
    chance, names, people = random.Random(seed), list("pqrst"), list("ab")

    def step(table, depth):
        name, by, reason = chance.choice(names), chance.choice(people), uuid.uuid4().hex
        kind = chance.choice(["add", "change", "change", "move", "orm", "ahead", "ahead", "block"])
        if kind == "add" and name not in table:
            rows.add(halt(name, by, reason))
            table[name] = by, reason
        elif kind in ("change", "move") and name in table:
            row = chance.choice([BY_AGENT.first, LOCKED.first, fresh])(name)
            db.change(row, **({"reason": reason} if kind == "change" else {"thrown_by": by}))
            table[name] = (table[name][0], reason) if kind == "change" else (by, table[name][1])
        elif kind == "orm" and name in table:
            Halt.objects.filter(agent_id=name).delete()
            del table[name]
        elif kind == "ahead":
            rows.read_ahead((BY_AGENT, name))
            rows.read_ahead_for_each(BY_THROWER, people)
            LOCKED.hold(name)
        elif kind == "block" and depth < 2:
            with suppress(Undone), db.atomic():
                inner = dict(table)
                for _ in range(5):
                    step(inner, depth + 1)
                if chance.random() < 0.5:
                    raise Undone
                table.clear()
                table.update(inner)
        if chance.random() < 0.5:
            found = BY_AGENT.first(name)
            assert (found and (found.thrown_by, found.reason)) == table.get(name)
            theirs = [(each.agent_id, each.reason) for each in BY_THROWER.all(by)]
            assert theirs == sorted((n, row[1]) for n, row in table.items() if row[0] == by)

    def fresh(name):
        return Halt.objects.get(agent_id=name)

    table = {}
    with db.atomic():
        for _ in range(80):
            step(table, 0)
    assert stored() == table


@pytest.mark.django_db(transaction=True)
def test_a_session_that_lost_its_statements_goes_on_without_them(monkeypatch):
    monkeypatch.setattr(statements, "_may_prepare", True)
    assert BY_AGENT.first("x") is None
    if connection.vendor == "postgresql":
        # As a pooler does, when it hands the connection another session.
        connection.cursor().execute("DEALLOCATE ALL")
        with pytest.raises(OperationalError):
            BY_AGENT.first("x")
        assert not statements._may_prepare
    assert BY_AGENT.first("x") is None
