"""The MCP server's tools and catalogue, in this process."""

import asyncio
import base64
import json
from unittest import mock

import pytest

from apps.core import access, limits
from apps.core.errors import HubError
from apps.gateway.mcp import catalogue, reading
from apps.gateway.mcp.endpoint import Endpoint
from apps.gateway.mcp.tools import TOOLS
from apps.gateway.mcp.visits import Visit
from apps.runs.models import Load
from apps.wisunits import store
from apps.wisunits.models import Version
from tests.serving.conftest import PICTURE, Shelf
from tests.support.units import document, publish, skill_md


def visit(api, run=""):
    return Visit(access.authenticate(api.key), run)


def call(api, tool, **arguments):
    return TOOLS[f"wishub_{tool}"].call(visit(api), arguments)


def refusal(api, tool, **arguments):
    with pytest.raises(HubError) as raised:
        call(api, tool, **arguments)
    return raised.value.message


def test_search_is_paged_and_keeps_to_the_callers_namespaces(shelf, admin):
    shelf.add("second")
    first = call(shelf.agent, "search", query="logs", limit=1)
    rest = call(shelf.agent, "search", query="logs", offset=first["next_offset"])
    assert (first["total"], first["has_more"], rest["has_more"]) == (2, True, False)
    assert {each["name"] for each in first["items"] + rest["items"]} == {
        shelf.ref,
        f"{shelf.name}:second",
    }
    assert call(admin.new_agent(), "search", query="logs")["items"] == []


def test_fetch_gives_files_documents_and_pages(shelf, admin):
    overview = call(shelf.agent, "fetch", unit=shelf.ref)
    assert overview["files"][0] == {"path": "scripts/run.sh", "size": 22, "executable": True}
    listed = call(shelf.agent, "fetch", unit=shelf.id, part="files")["text"]
    assert list(map(json.loads, listed.splitlines())) == overview["files"]
    picture = call(shelf.agent, "fetch", unit=shelf.id, path="图 #1%.png")
    assert (picture["encoding"], base64.b64decode(picture["text"])) == ("base64", PICTURE)

    long = "长" * (2 * reading.PAGE_CHARACTERS)
    unit, pages = publish(admin, explanation=long), [{"next_offset": 0, "text": ""}]
    while (offset := pages[-1]["next_offset"]) is not None:
        pages.append(call(shelf.agent, "fetch", unit=unit, offset=offset))
    assert len(pages) == 4
    assert json.loads("".join(page["text"] for page in pages))["layer_3"]["explanation"] == long


def test_only_a_fetch_that_names_its_own_run_is_recorded(shelf, admin):
    run = shelf.agent.start_run()
    assert call(shelf.agent, "fetch", unit=shelf.id)["run_id"] is None
    assert "no file" in refusal(shelf.agent, "fetch", unit=shelf.id, path="x", run_id=run.id)
    foreign = admin.new_agent().start_run().id
    assert "no such run" in refusal(shelf.agent, "fetch", unit=shelf.id, run_id=foreign)
    assert "agent's key" in refusal(admin, "fetch", unit=shelf.id, run_id=run.id)
    assert not Load.objects.exists()

    call(shelf.agent, "fetch", unit=shelf.id, run_id=run.id)
    shelf.revise()
    again = call(shelf.agent, "fetch", unit=shelf.id, run_id=run.id)
    assert (again["version"], again["current_version"]) == ("1.0.0", "1.0.1")
    assert Load.objects.count() == 1
    rated = call(shelf.agent, "feedback", unit=shelf.id, score=1, run_id=run.id)
    assert rated["version"] == "1.0.0"


def test_bad_arguments_are_explained(shelf):
    unit = {"unit": shelf.id}
    for tool, arguments, told in [
        ("search", {"query": "a", "q": 1}, "q: Unknown argument. The arguments are query,"),
        ("search", {"query": "a", "limit": 101}, "limit: Input should be less than or equal"),
        ("search", {"query": "a\0"}, "NUL"),
        ("feedback", unit | {"score": True}, "score: Input should be a valid integer"),
        ("fetch", {}, "unit: Field required"),
        ("fetch", unit | {"path": "a", "part": "files"}, "not both"),
        ("fetch", unit | {"path": "../../secret.key"}, "has no file"),
        ("fetch", unit | {"offset": 10**6}, "offset: The text has only"),
        ("fetch", unit | {"run_id": "mine"}, "UUID"),
        ("propose", {}, "Give `skill_md`"),
        ("propose", unit | {"skill_md": skill_md()}, "`base_version`"),
        ("propose", {"skill_md": skill_md(), "files": {"a": "b"}}, "files.a: A file is an object"),
        ("propose", {"skill_md": skill_md(), "files": {"../a": {"text": ""}}}, "leads out"),
        ("propose", {"document": {"a": float("nan")}}, "finite"),
        ("propose", {"document": {"a": json.loads("[" * 70 + "]" * 70)}}, "64 levels"),
    ]:
        assert told in refusal(shelf.agent, tool, **arguments)


def test_a_proposal_is_a_draft_whoever_sends_it(shelf, admin):
    for api in shelf.agent, admin:
        given = document(f"From {api.name}")
        proposed = call(api, "propose", document=given, namespace=shelf.name)
        assert admin.get(f"/wisunits/{proposed['id']}")["status"] == "draft"

    change = {"unit": shelf.ref, "base_version": "1.0.0"}
    change["files"] = {"scripts/run.sh": {"text": "true"}, "图 #1%.png": None}
    draft = call(shelf.agent, "propose", **change)
    assert call(shelf.agent, "propose", **change)["version_id"] == draft["version_id"]
    files = call(shelf.agent, "fetch", unit=shelf.id, version=draft["version_id"])["files"]
    assert files == [{"path": "scripts/run.sh", "size": 4, "executable": True}]
    shelf.revise()
    assert 'Fetch it with `version` "1.0.1"' in refusal(shelf.agent, "propose", **change)


def test_a_proposal_names_its_run(shelf):
    run = shelf.agent.start_run()
    change = {"unit": shelf.ref, "base_version": "1.0.0", "skill_md": skill_md(body="Keep one.")}
    for given in change, {"document": document(), "namespace": shelf.name}:
        draft = call(shelf.agent, "propose", **given, run_id=run.id)
        assert str(Version.objects.get(pk=draft["version_id"]).run_id) == run.id


def test_a_proposal_is_told_of_what_is_there_already(shelf):
    body = " ".join(f"Move log number {n} to the archive, and check its size." for n in range(30))
    text = {"description": "Use when the archive needs filling.", "body": body}
    known, where = shelf.add("archive-logs", **text), {"namespace": shelf.name}

    copy = call(shelf.agent, "propose", skill_md=skill_md("archive-logs", **text), **where)
    assert (copy["id"], copy["status"], copy["unchanged"]) == (known, "published", True)
    clash = refusal(shelf.agent, "propose", skill_md=skill_md("archive-logs"), **where)
    assert known in clash
    assert "`base_version`" in clash
    reworded = skill_md("store-logs", **text | {"body": f"{body} Then stop."})
    told = call(shelf.agent, "propose", skill_md=reworded, **where)
    assert known in str(told["duplicates"])
    assert "propose a change" in told["message"]


def test_a_listing_is_paged_reads_no_file_and_survives_a_bad_skill(shelf, admin, monkeypatch):
    other = Shelf(admin, shelf.agent)
    broken = Version.objects.get(unit=shelf.add("broken"))
    broken.files = {"../outside": {"sha256": "0" * 64, "size": 1}}
    broken.save()
    last = shelf.add("last")
    publish(admin)
    monkeypatch.setattr(catalogue, "PAGE_SIZE", 3)
    monkeypatch.delattr(store, "get")

    first = catalogue.list_skills(visit(shelf.agent), None)
    assert [skill.uri for skill in first.skills] == [
        f"skill://{each.name}/tidy-logs/SKILL.md" for each in (shelf, other)
    ]
    admin.delete(f"/wisunits/{shelf.id}")
    rest = catalogue.list_skills(visit(shelf.agent), first.next_cursor)
    assert [skill.frontmatter["metadata"]["wishub_id"] for skill in rest.skills] == [last]
    assert rest.next_cursor is None
    with pytest.raises(HubError, match="wishub_fetch still reads it"):
        catalogue.get_skill(visit(shelf.agent), f"skill://{shelf.name}/broken/SKILL.md")
    with pytest.raises(HubError, match="cursor"):
        catalogue.list_skills(visit(shelf.agent), "2")


def test_a_run_keeps_its_version_of_a_renamed_skill(shelf):
    in_run = visit(shelf.agent, shelf.agent.start_run().id)
    catalogue.read_resource(in_run, f"skill://{shelf.name}/tidy-logs/SKILL.md")
    shelf.revise(name="burn-logs")
    (skill,) = catalogue.list_skills(in_run, None).skills
    text = catalogue.read_resource(in_run, skill.uri).contents[0].text
    assert skill.name == "burn-logs"
    assert "name: burn-logs" in text
    assert "Zip them." in text


def test_requests_count_against_the_keys_rate_limit(settings, monkeypatch):
    settings.WISHUB_REQUESTS_PER_SECOND, settings.ALLOWED_HOSTS = 1, [".hub.test"]
    monkeypatch.setattr(limits, "time", mock.Mock(monotonic=lambda: 0.5))
    monkeypatch.setattr(limits, "requests", limits.RateLimit())
    monkeypatch.setattr(access, "authenticate", lambda key: access.Caller("agent", "a", key_id=key))
    scope = {"type": "http", "method": "GET", "headers": [(b"host", b"a.hub.test")]}
    endpoint, send = Endpoint(), mock.AsyncMock()

    async def ask_twice():
        for _ in range(2):
            await endpoint(scope, mock.AsyncMock(return_value={"type": "http.request"}), send)

    asyncio.run(ask_twice())
    assert [each.args[0]["status"] for each in send.call_args_list[::2]] == [405, 429]
