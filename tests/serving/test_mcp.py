"""The MCP server on a running hub, with the official client."""

import json
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.extensions.skills.client import SkillsClientExtension

from apps.core import limits
from tests.serving.conftest import PICTURE, SCRIPT
from tests.support.units import skill_md

pytestmark = pytest.mark.anyio
both_generations = pytest.mark.parametrize("mode", ["legacy", "auto"])

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@asynccontextmanager
async def connected(hub, caller, mode, **headers):
    headers["Authorization"] = f"Bearer {caller.key}"
    async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
        transport = streamable_http_client(f"{hub.url}/mcp", http_client=http)
        async with Client(transport, mode=mode, extensions=[SkillsClientExtension()]) as client:
            yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(f"wishub_{tool}", arguments)
    assert not result.is_error, result.content
    return result.structured_content


def post(hub, key, content=None, **headers):
    sent = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"} | headers
    return hub.http.post("/mcp", content=content or json.dumps(LIST), headers=sent)


@both_generations
async def test_find_read_rate_and_improve(hub, live, mode):
    run = live.agent.start_run()
    async with connected(hub, live.agent, mode) as client:
        assert client.server_info.name == "wishub_mcp"
        assert (client.protocol_version < "2026") == (mode == "legacy")
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
            "wishub_search": True,
            "wishub_fetch": True,
            "wishub_propose": False,
            "wishub_feedback": False,
        }

        (match,) = (await call(client, "search", query="logs", namespace=live.name))["items"]
        read = await client.call_tool("wishub_fetch", {"unit": match["name"], "run_id": run.id})
        facts, text = (block.text for block in read.content)
        assert json.loads(facts) | {"text": text} == read.structured_content
        assert "Zip them." in text
        await call(client, "feedback", unit=live.id, score=2, comment="It lost a log.")
        change = {"unit": live.id, "base_version": "1.0.0", "skill_md": skill_md(body="Keep one.")}
        assert (await call(client, "propose", **change))["status"] == "draft"
        assert "Zip them." in (await call(client, "fetch", unit=live.id))["text"]

        failed = await client.call_tool("wishub_fetch", {"unit": live.id, "path": "nothing"})
        assert failed.is_error
        assert '`part` "files"' in failed.content[0].text
        with pytest.raises(MCPError, match="wishub_search"):
            await client.call_tool("search", {})

    assert hub.admin.get(f"/runs/{run.id}/units")["items"][0]["wisunit_id"] == live.id
    assert hub.admin.get(f"/wisunits/{live.id}/ratings")["items"][0]["rater"] == live.agent.name
    assert len(hub.admin.pending(live.agent, "unit_version")) == 1


@both_generations
async def test_the_skills_extension_serves_what_its_digests_promise(hub, live, mode):
    run, uri = live.agent.start_run(), f"skill://{live.name}/tidy-logs/SKILL.md"
    async with connected(hub, live.agent, mode, **{"X-WisHub-Run": run.id}) as client:
        skills = client.extension(SkillsClientExtension)
        (skill,) = [each for each in (await skills.list_skills()).skills if each.uri == uri]
        assert (await skills.read_file(skill, "scripts/run.sh")).content == SCRIPT
        live.revise("Burn them.")
        assert (await skills.get_skill(uri)).skill == skill
        assert skill in (await skills.list_skills()).skills
        assert "Zip them." in (await skills.read_file(skill)).text
        assert (await skills.read_file(skill, "图 #1%.png")).content == PICTURE
    assert [e["version"] for e in hub.admin.get(f"/runs/{run.id}/units")["items"]] == ["1.0.0"]

    async with connected(hub, hub.admin.new_agent(), mode) as client:
        skills = client.extension(SkillsClientExtension)
        assert live.name not in str([await skills.list_skills(), await client.list_resources()])
        for ask in skills.get_skill, client.read_resource:
            with pytest.raises(MCPError, match="There is no skill"):
                await ask(uri)
    async with connected(hub, hub.admin, mode) as client:
        assert "Burn them." in (await client.read_resource(uri)).contents[0].text


def test_the_door_checks_key_host_origin_and_size(hub):
    agent = hub.admin.new_agent()
    answered = post(hub, agent.key, Origin=hub.url)
    # With no session, the next request may go to any server.
    assert "mcp-session-id" not in answered.headers
    assert len(answered.json()["result"]["tools"]) == 4
    assert hub.http.get("/mcp", headers={"X-WisHub-API-Key": agent.key}).status_code == 405
    assert post(hub, agent.key, "{").status_code == 400

    refusals = [
        post(hub, "wha_unknown"),
        post(hub, agent.key, Host="hub.example"),
        post(hub, agent.key, Origin="https://site.example"),
        post(hub, agent.key, " " * (limits.BODY_BYTES + 1)),
    ]
    assert [(r.status_code, r.json()["error"]["data"]["code"]) for r in refusals] == [
        (401, "not_authenticated"),
        (400, "unknown_host"),
        (403, "forbidden"),
        (413, "too_large"),
    ]
    assert post(hub, agent.key, iter([b" " * (limits.BODY_BYTES + 1)])).status_code == 413

    (key,) = hub.admin.get(f"/agents/{agent.name}/keys")["items"]
    hub.admin.delete(f"/agents/{agent.name}/keys/{key['key_id']}")
    assert post(hub, agent.key).status_code == 401


def test_the_sdk_is_not_imported_until_a_caller_is_let_in(hub):
    program = """if True:
        import asyncio, sys
        from wishub.asgi import application
        from django.urls import get_resolver

        async def send(message):
            print(message.get("status", ""), end="")

        get_resolver().reverse_dict
        scope = {"type": "http", "method": "POST", "path": "/mcp"}
        scope["headers"] = [(b"host", b"localhost")]
        asyncio.run(application(scope, None, send))
        print("", "mcp" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", program], env=hub.env, capture_output=True)
    assert done.stdout == b"401 False\n", done.stderr
