import pytest

from apps.agents import schemas
from tests.support.tools import DELETE, READ, TOOLS

NEW = {"agent_id": "new", "agent_name": "New", "agent_type": "test"}


def test_an_agent_starts_at_approve_and_belongs_to_who_registered_it(admin):
    operator = admin.new_person("operator")
    made = operator.post("/agents/register", **NEW, workspaces=["/work/x/../y/"])
    assert (made["level"], made["owner"], made["workspaces"]) == (
        "approve",
        operator.name,
        ["/work/y"],
    )
    assert "key" not in operator.get("/agents/new")
    assert operator.request("POST", "/agents/register", NEW).refusal == (409, "agent_exists")


@pytest.mark.parametrize("loosening", [{"level": "auto"}, {"observe": True}])
def test_only_an_admin_loosens_an_agent(admin, agent, loosening):
    operator = admin.new_person("operator")
    assert operator.request("POST", "/agents/register", NEW | loosening).status == 403
    assert operator.request("PATCH", f"/agents/{agent.name}", loosening).status == 403


@pytest.mark.parametrize(
    "bad",
    [
        {"agent_id": "a/b"},
        {"agent_id": "register"},
        {"workspaces": ["src"]},
        {"workspaces": ["/a/.."]},
    ],
)
def test_bad_registrations(admin, bad):
    assert admin.request("POST", "/agents/register", NEW | bad).status == 400


def test_deactivating_stops_runs_and_refuses_keys(admin, agent, run):
    agent.put(f"/agents/{agent.name}/tools", tools=[{"name": "new"}])
    admin.patch(f"/agents/{agent.name}", is_active=False)
    assert agent.request("GET", "/me").status == 401
    assert admin.get(f"/runs/{run.id}")["status"] == "stopped"
    assert admin.pending(agent, "tool_review") == []


@pytest.mark.parametrize(
    ("change", "verified"),
    [
        ({}, True),
        ({"_meta": {"build": 2}}, True),
        ({"description": "Other."}, False),
        ({"inputSchema": {"type": "object"}}, False),
        ({"annotations": {"readOnlyHint": True}}, False),
    ],
)
def test_a_definition_is_pinned(agent, change, verified):
    reordered = dict(reversed((READ | change).items()))
    (tool,) = agent.put(f"/agents/{agent.name}/tools", tools=[reordered])["tools"]
    assert tool["verified"] is verified
    assert agent.get(f"/agents/{agent.name}/tools")["total"] == len(TOOLS)


def test_an_override_holds_until_the_definition_changes(admin, agent, run):
    path = f"/agents/{agent.name}/tools"
    admin.post(f"{path}/verify", overrides={"delete_file": {"readOnlyHint": True}})
    assert run.propose("delete_file", {"path": "/a"})["execute"]
    agent.put(path, tools=[DELETE | {"description": "Other."}])
    admin.post(f"{path}/verify")
    assert not run.propose("delete_file", {"path": "/a"})["execute"]


def test_one_review_covers_the_tools_and_only_as_they_were_seen(admin):
    agent = admin.new_agent(TOOLS, verified=False)
    path = f"/agents/{agent.name}/tools"
    seen = {tool["name"]: tool["fingerprint"] for tool in admin.get(path)["items"]}
    (review,) = admin.pending(agent, "tool_review")
    agent.put(path, tools=[DELETE | {"annotations": {"readOnlyHint": True}}])

    assert admin.answer(review["approval_id"]).refusal == (409, "stale_revision")
    stale = admin.request("POST", f"{path}/verify", {"fingerprints": seen})
    assert stale.refusal == (409, "tool_changed")
    admin.decide(review["approval_id"], revision=2)
    assert all(tool["verified"] for tool in admin.get(path)["items"])


def test_verifying_the_last_tool_settles_the_review(admin):
    agent = admin.new_agent([READ, DELETE], verified=False)
    admin.post(f"/agents/{agent.name}/tools/verify", names=["read_file"])
    assert admin.pending(agent, "tool_review")[0]["summary"] == "delete_file"
    admin.post(f"/agents/{agent.name}/tools/verify")
    assert admin.pending(agent, "tool_review") == []


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([{}], "needs a name"),
        ([READ], "listed twice"),
        ([{"name": "x", "inputSchema": {"$schema": "http://[bad"}}], "$schema"),
        ([{"name": "x", "inputSchema": {"type": [{"a": n} for n in range(2500)]}}], "list names"),
        ([{"name": "x", "annotations": []}], "annotations"),
        ([{"name": "x", "inputSchema": {"type": "text"}}], "inputSchema of x"),
    ],
)
def test_a_bad_definition_is_named_and_nothing_is_kept(admin, tools, cause):
    agent = admin.new_agent()
    refused = agent.request("PUT", f"/agents/{agent.name}/tools", {"tools": [READ, *tools]})
    assert cause in refused.error["message"]
    assert agent.get(f"/agents/{agent.name}/tools")["total"] == 0


DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


@pytest.mark.parametrize(
    ("schema", "arguments", "problem"),
    [
        ({"properties": {"a": {"pattern": r"^\p{L}+$"}}}, {"a": "é"}, ""),
        ({"properties": {"a": {"pattern": "^x"}}}, {"a": "y"}, 'a: must fit pattern "^x"'),
        ({"additionalProperties": False}, {"b": 1}, "arguments: 'b' is not allowed"),
        ({"patternProperties": {"^x": {}}, "additionalProperties": False}, {"x1": 1}, ""),
        ({"patternProperties": {"^x": {"type": "null"}}}, {"x": 1}, 'x: must fit type "null"'),
        (
            {"properties": {"a": {"uniqueItems": True}}},
            {"a": [{}, {}]},
            "a: must fit uniqueItems true",
        ),
        (DRAFT_7 | {"required": ["a"]}, {}, "arguments: 'a' is a required property"),
    ],
)
def test_schemas(schema, arguments, problem):
    assert schemas.check(schema, arguments) == schemas.Fit(problem)


def test_a_check_that_would_never_end_gives_up():
    schema = {"properties": {"a": DRAFT_7 | {"pattern": "^(a|aa)+$"}}}
    assert schemas.check(schema, {"a": "a" * 200 + "!"}).unchecked


def test_a_reference_is_never_fetched(tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    assert schemas.check({"$ref": (tmp_path / "schema.json").as_uri()}, {}).unchecked


def test_a_pattern_that_would_fill_memory_is_not_compiled():
    schema = {"properties": {"a": {"pattern": "(?:(?:a{100}){100}){200}"}}}
    assert schemas.check(schema, {"a": "a"}).unchecked


def test_a_persons_doubt_outlives_a_changed_definition(admin, agent, run):
    path = f"/agents/{agent.name}/tools"
    admin.post(f"{path}/verify", overrides={"read_file": {"readOnlyHint": False}})
    agent.put(path, tools=[READ | {"description": "Other."}])
    admin.post(f"{path}/verify")
    assert not run.propose("read_file")["execute"]


def test_unticking_a_tool_on_the_connect_screen_unverifies_it(signed_in, agent, run):
    signed_in.post(f"/agents/{agent.name}/connect", {"verified": "read_file"})
    assert not run.propose("read_file")["execute"]


def test_a_stale_settings_form_undoes_nothing(signed_in, admin, agent):
    form = {"agent_name": "Renamed", "level": "auto", "was:level": "auto"}
    signed_in.post(f"/agents/{agent.name}/change", form)
    changed = admin.get(f"/agents/{agent.name}")
    assert (changed["agent_name"], changed["level"]) == ("Renamed", "confirm")
