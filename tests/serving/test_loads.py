"""What a run records of the units that it loads."""

from apps.runs import selectors
from apps.wisunits.models import Unit
from tests.support.units import skill_md


def load(run, unit, **fields):
    return run.agent.request("POST", f"/runs/{run.id}/units", {"unit": unit} | fields)


def test_a_run_stays_at_its_first_version_unless_it_asks(shelf):
    run = shelf.agent.start_run()
    first = load(run, shelf.ref).data
    shelf.revise()

    assert (first["version"], first["run_status"]) == ("1.0.0", "running")
    assert "Zip them." in load(run, shelf.id).data["layer_3"]["explanation"]
    assert load(run, shelf.id, version="1.0.1").data["version"] == "1.0.1"
    assert load(run, shelf.id).data["version"] == "1.0.0"
    later = shelf.agent.start_run()
    assert load(later, shelf.id).data["version"] == "1.0.1"

    listed = shelf.agent.get(f"/runs/{run.id}/units")["items"]
    assert [(e["name"], e["version"]) for e in listed] == [
        ("tidy-logs", "1.0.0"),
        ("tidy-logs", "1.0.1"),
    ]
    events = [e["data"]["version"] for e in run.events() if e["kind"] == "unit.loaded"]
    assert events == ["1.0.0", "1.0.1"]
    assert [(str(e.run.pk), e.version.number) for e in selectors.loads_of(Unit(pk=shelf.id))] == [
        (later.id, "1.0.1"),
        (run.id, "1.0.1"),
        (run.id, "1.0.0"),
    ]


def test_a_draft_that_was_turned_down_does_not_hold_its_run(shelf):
    run = shelf.agent.start_run()
    draft = shelf.agent.put(f"/wisunits/{shelf.id}", updates={"skill_md": skill_md(body="Mine.")})
    assert load(run, shelf.id, version=draft["version_id"]).data["status"] == "draft"
    shelf.admin.decide(draft["approval_id"], "reject", comment="No.")
    assert load(run, shelf.id).data["version"] == "1.0.0"


def test_what_cannot_be_loaded_is_not_recorded(shelf, admin):
    run, ended, other = shelf.agent.start_run(), shelf.agent.start_run(), admin.new_agent()
    ended.finish()
    body = {"unit": shelf.id}

    assert load(ended, shelf.id).refusal == (409, "run_ended")
    assert load(run, shelf.id, version="9.9.9").refusal == (404, "CRUD_001")
    assert load(other.start_run(), shelf.id).refusal == (404, "CRUD_001")
    assert other.request("POST", f"/runs/{run.id}/units", body).status == 404
    assert other.request("GET", f"/runs/{run.id}/units").status == 404
    assert admin.request("POST", f"/runs/{run.id}/units", body).status == 403
    assert not selectors.loads_of(Unit(pk=shelf.id)).exists()


def test_a_deleted_unit_is_withheld_from_the_run_that_had_it(shelf, admin):
    run = shelf.agent.start_run()
    assert load(run, shelf.id).status == 200
    admin.delete(f"/wisunits/{shelf.id}")
    assert load(run, shelf.id).status == 404
    assert admin.get(f"/runs/{run.id}/units")["total"] == 1


def test_a_restricted_name_is_on_no_page_that_everyone_sees(shelf, admin, signed_in):
    run, viewer = shelf.agent.start_run(), admin.new_person("viewer")
    load(run, shelf.ref)

    for path in f"/runs/{run.id}/units", f"/runs/{run.id}/events", f"/audit?run_id={run.id}":
        seen = str(viewer.get(path))
        assert shelf.id in seen
        assert "tidy-logs" not in seen
        assert shelf.name not in seen
    page = signed_in.get(f"/runs/{run.id}").text
    assert f'href="/units/{shelf.id}?version=' in page
    assert "tidy-logs" not in page
    assert shelf.id in signed_in.get("/admin/runs/load/").text

    shelf.set(readers=[])
    assert shelf.ref in signed_in.get(f"/runs/{run.id}").text
