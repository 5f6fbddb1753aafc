import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from apps.audit.models import Event
from apps.core import payloads
from apps.wisunits.migrating import services
from apps.wisunits.models import Migration, Unit, Version
from tests.support.forms import form_at
from tests.support.units import document, publish

META = "/layer_2/metadata"


def add(name, value=1):
    return {"op": "add", "path": f"{META}/{name}", "value": value}


def migrate(api, unit, kind="data", direction="upgrade", **fields):
    body = {"wisunit_id": unit, "migration_type": kind, "direction": direction} | fields
    return api.request("POST", "/migrations", body)


def id_of(reply):
    assert reply.status == 200, reply.content
    return json.loads(reply.content)["migration_id"]


def roll_back(api, unit, migration_id, **fields):
    body = {"wisunit_id": unit, "migration_id": migration_id} | fields
    return api.request("POST", "/migrations/rollback", body)


def state(api, unit):
    found = api.get(f"/wisunits/{unit}")
    return found["version"], found["layer_2"]["metadata"]


def edit(api, unit, **metadata):
    layer = api.get(f"/wisunits/{unit}")["layer_2"]
    layer["metadata"] |= metadata
    api.put(f"/wisunits/{unit}", updates={"layer_2": layer})


def counts():
    return [model.objects.count() for model in (Version, Migration, Event)]


@pytest.fixture
def unit(admin):
    return publish(admin, metadata={"a": 0})


def test_checking_two_numbers(admin):
    agent = admin.new_agent()
    for target, expected in ("1.0.9", "backward_compatible"), ("2.0.0", "incompatible"):
        pair = {"source_version": "1.4.0", "target_version": target}
        assert agent.post("/migrations/check", **pair) == pair | {
            "compatibility": expected,
            "migration_safe": expected != "incompatible",
        }
    for bad in "1.0", "v1.0.0", "", 1, "1" * 99:
        pair = {"source_version": "1.0.0", "target_version": bad}
        assert agent.request("POST", "/migrations/check", pair).refusal == (400, "MIG_002")


def test_a_version_moves_up_to_a_new_number_and_down_to_a_stored_one(admin, unit):
    moved = migrate(admin, unit, "version", target_version="1.2.0", backup=False).data
    assert (moved["new_version"], moved["changes"]) == ("1.2.0", [])
    edit(admin, unit, a=1)
    refused = [("upgrade", "2.0.0"), ("upgrade", "1.2.1"), ("upgrade", "1.0.0")]
    refused += [("downgrade", "1.1.0"), ("downgrade", "1.3.0"), ("downgrade", "0.9.0")]
    for direction, target in refused:
        reply = migrate(admin, unit, "version", direction, target_version=target)
        assert reply.refusal == (400, "MIG_003")
    assert migrate(admin, unit, "version", "downgrade").data["changes"][0]["part"] == "document"
    assert state(admin, unit) == ("1.2.0", {"a": 0})
    migrate(admin, unit, "version", "downgrade", target_version="1.0.0")
    assert migrate(admin, unit, "version", "downgrade").refusal == (400, "MIG_003")
    assert migrate(admin, unit, "version").data["new_version"] == "1.3.0"
    assert Event.objects.filter(kind="unit.migrated", subject_id=unit).count() == 4


def test_mistakes_have_their_codes(admin, unit, monkeypatch):
    draft = admin.post("/wisunits", wisunit=document("Draft"), draft=True)["wisunit_id"]
    assert migrate(admin, "ku_20000101_001").refusal == (404, "MIG_001")
    assert migrate(admin, unit, target_version="1.1").refusal == (400, "MIG_002")
    assert migrate(admin, unit, "other").refusal == (400, "MIG_002")
    assert migrate(admin, draft, "version").refusal == (409, "MIG_004")
    assert migrate(admin, unit, "version", base_version="0.9.0").refusal == (409, "CRUD_003")
    for fields in {}, {"patch": []}, {"patch": {}}, {"direction": "downgrade"}:
        assert migrate(admin, unit, **fields).refusal == (400, "MIG_004")
    assert migrate(admin, unit, "version", patch=[add("b")]).refusal == (400, "MIG_004")
    monkeypatch.setattr(services, "migrate", lambda **_: 1 / 0)
    assert migrate(admin, unit).refusal == (500, "MIG_999")


@pytest.mark.parametrize(
    "operation",
    [
        None,
        {"op": ["add"], "path": "/tags"},
        {"op": "append", "path": "/name", "value": "x"},
        {"op": "add", "path": "/tags"},
        {"op": "add", "path": "tags", "value": []},
        {"op": "move", "path": "/tags", "from": 1},
        {"op": "remove", "path": f"{META}/none"},
        {"op": "remove", "path": ""},
        {"op": "remove", "path": "/layer_3/title"},
        {"op": "replace", "path": "", "value": 1},
        {"op": "replace", "path": "/version", "value": "9.0.0"},
        {"op": "move", "from": "/id", "path": f"{META}/id"},
        {"op": "move", "from": "/layer_2", "path": f"{META}/inner"},
        {"op": "copy", "from": "/name/0", "path": f"{META}/letter"},
        {"op": "copy", "from": f"{META}/b/-", "path": f"{META}/end"},
        {"op": "test", "path": f"{META}/a", "value": False},
        {"op": "add", "path": f"{META}/b/{'9' * 5000}", "value": 1},
        {"op": "add", "path": "/layer_2/dependencies", "value": ["ku_20270101_001"]},
        {"op": "replace", "path": "/name", "value": "taken"},
        {"op": "add", "path": "/files", "value": {}},
        add("nul", "\x00"),
    ],
    ids=lambda operation: str(operation)[:70],
)
def test_a_bad_operation_is_named_and_nothing_is_applied(admin, operation):
    unit = publish(admin, id="ku_20270101_001", metadata={"a": 0})
    publish(admin, "Taken")
    before, patch = counts(), [add("b", [1]), operation, {"op": "copy", "from": "", "path": ""}]
    for dry_run in True, False:
        reply = migrate(admin, unit, patch=patch, dry_run=dry_run)
        assert reply.refusal == (400, "MIG_004")
        assert reply.error["details"]["operation"] == 1
        assert reply.error["message"].startswith("patch.1")
    assert counts() == before


def test_a_patch_cannot_blow_up(admin, unit):
    doubling = [{"op": "copy", "from": "", "path": f"{META}/c{n}"} for n in range(100)]
    deepening = [add("x", {})] + 330 * [
        add("y", {"a": {"a": {"a": {}}}}),
        {"op": "move", "from": f"{META}/x", "path": f"{META}/y/a/a/a/a"},
        {"op": "move", "from": f"{META}/y", "path": f"{META}/x"},
    ]
    for patch, cause in (doubling, "copy"), (deepening, "nested"), ([add("b")] * 1001, "1000"):
        reply = migrate(admin, unit, patch=patch)
        assert reply.refusal == (400, "MIG_004")
        assert cause in reply.error["message"]


def test_a_dry_run_gives_the_same_plan_and_writes_nothing(admin, unit):
    before, stamp = counts(), Unit.objects.get().stamp
    patch = [{"op": "test", "path": "/version", "value": "1.0.0"}, add("b")]
    reply = migrate(admin, unit, patch=patch, dry_run=True)
    assert (reply.data["dry_run"], counts(), Unit.objects.get().stamp) == (True, before, stamp)
    assert roll_back(admin, unit, id_of(reply)).refusal == (404, "MIG_005")
    done = migrate(admin, unit, patch=patch).data
    assert done == reply.data["migration_plan"] | {"dry_run": False}
    assert (done["data_migrated"], done["inverse"]) == (
        True,
        [{"op": "remove", "path": f"{META}/b"}],
    )


def test_a_schema_migration_reports_compatibility(admin):
    unit = publish(admin, schema={"fields": [{"name": "a", "type": "float"}]})
    field = {"name": "b", "type": "string", "required": True}
    patch = [{"op": "add", "path": "/layer_2/schema/fields/-", "value": field}]
    up = migrate(admin, unit, "schema", patch=patch).data
    assert (up["schema_migrated"], up["new_version"]) == (True, "1.1.0")
    assert (up["compatibility"], len(up["warnings"])) == ("forward_compatible", 1)
    down = migrate(admin, unit, "schema", "downgrade").data
    assert (down["compatibility"], down["new_version"]) == ("backward_compatible", "1.0.0")


def test_a_downgrade_keeps_later_changes_and_refuses_to_overwrite_them(admin, unit):
    for name in "bc":
        migrate(admin, unit, patch=[add(name)])
    edit(admin, unit, a=5, b=5)
    reply = migrate(admin, unit, direction="downgrade", target_version="1.0.1")
    assert reply.refusal == (409, "MIG_004")
    migrate(admin, unit, direction="downgrade")
    assert state(admin, unit) == ("1.0.4", {"a": 5, "b": 5})
    reply = migrate(admin, unit, direction="downgrade")
    assert (reply.refusal, reply.error["details"]["path"]) == ((409, "MIG_004"), f"{META}/b")
    migrate(admin, unit, direction="downgrade", patch=[{"op": "remove", "path": f"{META}/b"}])
    assert state(admin, unit) == ("1.0.5", {"a": 5})
    assert migrate(admin, unit, direction="downgrade").refusal == (400, "MIG_004")


def test_declared_steps_apply_in_order(admin):
    body = document()
    body["layer_2"]["migrations"] = [
        {"type": "data", "to": "1.10.0", "patch": [add("d")]},
        {"type": "schema", "to": "1.3.0", "patch": [add("c")], "description": "Adds c."},
        {"type": "data", "to": "1.2.0", "patch": [add("a", 2)]},
        {"type": "data", "to": "1.1.0", "patch": [add("a", 1)]},
    ]
    unit = admin.post("/wisunits", **body)["wisunit_id"]
    assert migrate(admin, unit, "schema").refusal == (400, "MIG_004")
    assert migrate(admin, unit, target_version="1.10.0").refusal == (400, "MIG_004")
    assert (
        "1.1.0"
        in migrate(admin, unit, "version", dry_run=True).data["migration_plan"]["warnings"][0]
    )
    for direction in "upgrade", "downgrade", "upgrade":
        assert migrate(admin, unit, direction=direction).data["warnings"] == []
    assert state(admin, unit) == ("1.2.0", {"a": 2})
    migrate(admin, unit, "schema")
    migrate(admin, unit)
    assert state(admin, unit) == ("1.10.0", {"a": 2, "c": 1, "d": 1})
    broken = [{"op": "remove", "path": "/layer_2/migrations/2/to"}]
    migrate(admin, unit, patch=broken)
    assert migrate(admin, unit).error["message"].startswith("layer_2.migrations.2")


def test_a_rollback_restores_the_number_but_not_over_later_changes(admin, unit):
    first, second = (id_of(migrate(admin, unit, patch=[add(name)])) for name in "bc")
    assert roll_back(admin, unit, first).refusal == (409, "MIG_005")
    assert roll_back(admin, unit, second).data["version"] == "1.0.1"
    assert state(admin, unit) == ("1.0.1", {"a": 0, "b": 1})
    assert roll_back(admin, unit, second, force=True).refusal == (409, "MIG_005")
    taken = migrate(admin, unit, patch=[add("other")], target_version="1.0.2")
    assert taken.refusal == (400, "MIG_003")
    edit(admin, unit, a=9)
    assert roll_back(admin, unit, first).refusal == (409, "MIG_005")
    assert roll_back(admin, unit, "nothing").refusal == (404, "MIG_005")
    assert roll_back(admin, publish(admin, "Other"), first).refusal == (404, "MIG_005")
    assert roll_back(admin, "ku_20000101_001", first).refusal == (404, "MIG_001")
    roll_back(admin, unit, first, force=True)
    assert state(admin, unit) == ("1.0.0", {"a": 0})
    assert admin.get(f"/wisunits/{unit}?version=1.0.3")["layer_2"]["metadata"]["a"] == 9
    assert migrate(admin, unit, direction="downgrade").refusal == (400, "MIG_004")


def test_a_version_that_no_longer_fits_does_not_come_back(admin, unit):
    renamed = id_of(migrate(admin, unit, patch=[{"op": "add", "path": "/name", "value": "new"}]))
    publish(admin, name="inch-to-mm")
    assert roll_back(admin, unit, renamed).refusal == (409, "MIG_005")
    assert migrate(admin, unit, "version", "downgrade", dry_run=True).refusal == (409, "MIG_004")


def test_a_write_that_lands_while_it_plans_is_kept(admin, unit, monkeypatch):
    make = services.plans.make

    def interrupted(*arguments):
        monkeypatch.undo()
        plan = make(*arguments)
        edit(admin, unit, a=7)
        return plan

    monkeypatch.setattr(services.plans, "make", interrupted)
    migrate(admin, unit, patch=[add("b")])
    assert state(admin, unit) == ("1.0.2", {"a": 7, "b": 1})


def test_namespaces_guard_migrations_and_their_history(admin, unit):
    admin.post("/namespaces", name="closed", readers=["person:admin"])
    admin.post("/namespaces", name="fixed", writers=["person:admin"])
    hidden, fixed = (publish(admin, namespace=name) for name in ("closed", "fixed"))
    made = {each: id_of(migrate(admin, each, "version")) for each in (unit, hidden, fixed)}
    operator = admin.new_person("operator")
    for each, refusal in (hidden, (404, "MIG_001")), (fixed, (403, "CRUD_002")):
        assert migrate(operator, each, "version", dry_run=True).refusal == refusal
        assert roll_back(operator, each, made[each]).refusal == refusal
    for reader in operator, admin.new_agent():
        assert [m["wisunit_id"] for m in reader.get("/migrations")["items"]] == [fixed, unit]
        assert reader.request("GET", f"/migrations?wisunit_id={hidden}").status == 404
    (only,) = admin.get(f"/migrations?wisunit_id={hidden}")["items"]
    assert (only["migration_id"], only["new_version"]) == (made[hidden], "1.1.0")


KEYS = st.sampled_from(["a", "b", "", "~0", "a/b", "-", "0"])
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, "", "x"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.dictionaries(KEYS, VALUES), min_size=2, max_size=4, unique_by=payloads.canonical),
    st.booleans(),
)
def test_upgrades_then_downgrades_are_the_identity(admin, stages, is_edited):
    unit = publish(admin, metadata=stages[0])
    for stage in stages[1:]:
        assert migrate(admin, unit, patch=[{"op": "add", "path": META, "value": stage}]).data
    if is_edited:
        admin.put(f"/wisunits/{unit}", updates={"tags": ["later"]})
    for stage in stages[-2::-1]:
        assert migrate(admin, unit, direction="downgrade").data
        assert payloads.canonical(state(admin, unit)[1]) == payloads.canonical(stage)
    found = admin.get(f"/wisunits/{unit}")
    assert found["tags"] == ["later"] if is_edited else found["version"] == "1.0.0"


def test_one_downgrade_can_take_back_several_upgrades(admin, unit):
    for name in "bcd":
        migrate(admin, unit, patch=[add(name)])
    migrate(admin, unit, direction="downgrade", target_version="1.0.1")
    assert state(admin, unit) == ("1.0.1", {"a": 0, "b": 1})


def test_the_page_plans_migrates_and_rolls_back(admin, unit, signed_in):
    page = f"/migrations?wisunit_id={unit}"
    form = form_at(signed_in.get(page).text, "/migrations/run")
    form["patch"] = json.dumps([add("b", "<i>new")])
    plan = signed_in.post("/migrations/run", form | {"intent": "dry_run"}).text
    assert ("1.0.0 → 1.0.1" in plan, "&lt;i&gt;new" in plan) == (True, True)
    assert signed_in.post("/migrations/run", form | {"patch": "["}).status_code == 400
    assert state(admin, unit)[0] == "1.0.0"
    assert signed_in.post("/migrations/run", form | {"intent": "migrate"}).url == page
    assert signed_in.post("/migrations/run", form | {"intent": "migrate"}).status_code == 409
    history, button = (
        signed_in.get("/migrations").text,
        f"/migrations/{Migration.objects.get().pk}/rollback",
    )
    assert "&lt;i&gt;new" in history
    signed_in.post(button, form_at(history, button))
    assert state(admin, unit) == ("1.0.0", {"a": 0})
    assert button not in signed_in.get(page).text


def test_an_upgrade_to_a_version_that_was_left_behind_undoes_no_edit(admin, unit):
    first = id_of(migrate(admin, unit, "version", target_version="1.1.0"))
    assert roll_back(admin, unit, first).status == 200
    edit(admin, unit, a=1)
    assert migrate(admin, unit, "version", target_version="1.1.0").refusal == (400, "MIG_003")
    assert state(admin, unit) == ("1.0.1", {"a": 1})


def test_a_check_ignores_the_labels_of_semver(admin):
    pair = {"source_version": "1.0.0-beta.1", "target_version": "1.2.0+build5"}
    assert admin.post("/migrations/check", **pair)["migration_safe"]
