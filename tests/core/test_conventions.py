import asyncio
import re
from pathlib import Path
from unittest import mock

import pytest
from django.core.management import call_command
from django.db import OperationalError, connection

from apps.agents.models import Agent
from apps.core import limits, rows
from apps.core.bus import Bus
from apps.runs.models import Action


def test_lists_are_paged(admin, agent):
    for _ in range(21):
        agent.start_run()
    first, rest = admin.get("/runs"), admin.get("/runs?offset=20&limit=5")
    assert [first[k] for k in ("total", "count", "has_more", "next_offset")] == [21, 20, True, 20]
    assert [rest[k] for k in ("offset", "count", "has_more", "next_offset")] == [20, 1, False, None]
    assert "100" in admin.request("GET", "/runs?limit=101").error["message"]


@pytest.mark.parametrize(
    ("method", "path", "refusal"),
    [
        ("POST", "/nowhere", (404, "not_found")),
        ("GET", "/runs/not-an-id", (404, "not_found")),
        ("DELETE", "/runs", (405, "method_not_allowed")),
        ("GET", "/runs?colour=red", (400, "invalid_request")),
    ],
)
def test_every_failure_has_the_envelope(admin, method, path, refusal):
    assert admin.request(method, path).refusal == refusal


def test_a_trailing_slash_the_other_header_and_any_content_type(agent, client):
    headers = {"X-WisHub-API-Key": agent.key, "Accept": "text/html", "Accept-Language": "zh-CN"}
    form = "application/x-www-form-urlencoded"
    assert client.post("/api/v1/runs/", '{"title": "T"}', form, headers=headers).status_code == 201
    refused = client.post("/api/v1/runs/", "{}", form, headers=headers)
    assert refused.json()["error"]["message"] == "title: This field is required."


def test_an_unknown_host_is_told_the_setting(client):
    assert b"WISHUB_ALLOWED_HOSTS" in client.get("/", headers={"Host": "hub.example"}).content


def test_the_rate_limit_is_per_key(admin, agent, settings):
    settings.WISHUB_REQUESTS_PER_SECOND = 2
    with mock.patch.object(limits, "time", mock.Mock(monotonic=lambda: 0.5)):
        assert [agent.request("GET", "/me").status for _ in range(3)] == [200, 200, 429]
        assert admin.request("GET", "/me").status == 200
    assert agent.request("GET", "/me").status == 200


def test_health_needs_no_key_and_follows_the_database(db, client):
    assert client.get("/api/v1/health").json()["data"]["database"] == connection.vendor

    def gone(*arguments):
        raise OperationalError("gone")

    with connection.execute_wrapper(gone):
        assert client.get("/api/v1/health").status_code == 503


def test_the_openapi_schema_is_valid_and_complete(db, client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema")
    paths = client.get("/api/v1/schema?format=json").json()["paths"]
    reply = paths["/api/v1/runs/{run_id}/actions"]["post"]["responses"]["200"]
    assert reply["content"]["application/json"]["schema"]["required"] == ["status", "data"]


def test_the_gates_own_sql_reads_what_the_orm_reads(run):
    run.report(run.propose("read_file", {"path": "/a"}, estimated_cost=0.1), cost=2, output=[1])
    for model in Action, Agent:
        ours, theirs = rows.Lookup(model, "1 = 1").first(), model.objects.get()
        for field in model._meta.concrete_fields:
            assert repr(getattr(ours, field.attname)) == repr(getattr(theirs, field.attname))


def test_a_hint_between_a_read_and_its_wait_is_heard_and_a_repeated_one_is_not():
    async def heard():
        bus = Bus()
        mark = bus.mark
        bus.deliver("1", ["topic"])
        with bus.listen(["topic"], since=mark) as late, bus.listen(["other"], since=mark) as other:
            first = await late.wait(0.05)
            bus.deliver("1", ["topic"])
            return len(first), len(await late.wait(0.05)), len(await other.wait(0.05))

    assert asyncio.run(heard()) == (1, 0, 0)


def test_no_group_is_repeated_possessively():
    """Python 3.11.2, which Debian 12 ships, matches those wrongly. An atomic group is safe."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\w, ().+]+\}+)\+(?!,;)")
    root = Path(__file__).parents[2]
    sources = [*root.glob("apps/**/*.py"), *root.glob("wishub/**/*.py")]
    assert len(sources) > 100
    assert [path.name for path in sources if possessive.search(path.read_text())] == []
