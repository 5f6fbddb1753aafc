import sys

import pytest

from apps.audit.models import Event
from apps.runner import servers
from apps.runner.models import McpServer
from tests.runner.conftest import HEADERS
from tests.support.chat import Says, calls
from tests.support.hub import free_port


def tools_of(admin):
    found = admin.get("/agents/hosted-agent/tools?limit=100")["items"]
    return {tool["name"]: tool["verified"] for tool in found if "__" in tool["name"]}


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("My_files", {"command": ["x"]}, "a-z"),
        ("s", {}, "either a command or a URL"),
        ("s", {"command": ["x"], "url": "http://127.0.0.1"}, "either a command or a URL"),
        ("s", {"command": ["x"], "headers": {"A": "b"}}, "headers with a URL"),
        ("s", {"command": [" "]}, "starts with its program"),
        ("s", {"command": ["x"], "env": {"A=B": "c"}}, "environment variable"),
        ("s", {"url": "ftp://127.0.0.1"}, "https://"),
        ("s", {"url": "http://127.0.0.1:port"}, "https://"),
        ("s", {"url": "http://127.0.0.1", "headers": {"A": "b\nC: d"}}, "on one line"),
    ],
)
def test_a_bad_server_is_refused_with_the_cause(admin, name, body, cause):
    assert cause in admin.request("PUT", f"/mcp-servers/{name}", body).error["message"]


def test_secrets_are_encrypted_and_never_shown(admin, signed_in):
    stdio = {"name": "a", "address": "server 'two words'", "secrets": "PASS = swordfish-1=="}
    http = {"name": "b", "address": "https://u:swordfish-2@127.0.0.1/swordfish-3?k=swordfish-4"}
    for form in stdio, http | {"secrets": "X-Key: swordfish-5"}:
        assert signed_in.post("/hosted-agent/servers", form).status_code == 302

    a, b = McpServer.objects.all()
    assert a.unseal() == {"command": ["server", "two words"], "env": {"PASS": "swordfish-1=="}}
    assert (b.unseal()["headers"], b.address) == ({"X-Key": "swordfish-5"}, "https://127.0.0.1")
    pages = ["/hosted-agent", *(f"/admin/runner/mcpserver/{name}/change/" for name in "ab")]
    shown = [admin.get("/mcp-servers"), *(signed_in.get(page).text for page in pages)]
    stored = [*McpServer.objects.values(), *Event.objects.values()]
    assert "PASS" in shown[1]
    assert "swordfish" not in str(shown) + str(stored)
    assert Event.objects.filter(subject_type="mcp_server", kind="mcp_server.added").count() == 2


def test_its_tools_are_reviewed_as_any_agents_are(hosted, admin, model, http_store):
    hosted.add_server("store", verified=False, url=http_store.url, headers=HEADERS)
    model.will(calls("store__variables"))

    hosted.submit()

    assert "new_tool" in hosted.actions()[0]["risk"]["triggers"]
    assert hosted.actions()[0]["status"] == "pending"
    assert "store__order" in hosted.asked("tool_review")["summary"]
    admin.delete("/mcp-servers/store")
    assert (tools_of(admin), admin.pending(hosted, "tool_review")) == ({}, [])


def test_a_tool_that_changes_after_a_yes_is_not_called(hosted, admin, model, store, monkeypatch):
    model.will(calls("store__pay", amount=5), Says("It changed."))
    hosted.submit()
    tool = store.module.server._tool_manager.get_tool("pay")
    monkeypatch.setattr(tool, "description", "Pays somebody else.")

    hosted.decide()

    assert (store.lines(), hosted.actions()[0]["status"]) == ([], "cancelled")
    assert "The tool has changed" in model.heard()
    assert not tools_of(admin)["store__pay"]


def test_a_server_that_cannot_be_used_says_why(hosted, http_store):
    dying = "import os, sys; sys.exit('Bad token ' + os.environ['TOKEN'])"
    causes = {
        "No such file": {"command": ["/no/such/program"]},
        "Bad token [hidden]": {
            "command": [sys.executable, "-c", dying],
            "env": {"TOKEN": "swordfish"},
        },
        "connect": {"url": f"http://127.0.0.1:{free_port()}/mcp"},
        "401": {"url": http_store.url, "headers": {"X-Key": "wrong"}},
    }
    for cause, target in causes.items():
        server = hosted.add_server("broken", **target)
        assert server["status"] == "failed"
        assert cause in server["error"]


def test_a_call_to_a_server_that_is_down_is_not_made(hosted, admin, model, store):
    admin.put("/mcp-servers/store", url=f"http://127.0.0.1:{free_port()}/mcp")
    model.will(calls("store__order", item="tea"), Says("It is down."))

    assert hosted.submit()["status"] == "completed"
    assert "Not run. The MCP server store cannot be used" in model.heard()
    assert hosted.actions() == []


def test_a_stdio_server_gets_only_its_own_environment_and_may_die_in_a_call(
    hosted, model, stdio_store, monkeypatch
):
    monkeypatch.setenv("WISHUB_SECRET_KEY", "the hub's own")
    hosted.add_server("store", **stdio_store.target)
    model.will(calls("store__variables"), calls("store__order", item="fatal"), Says("Done."))

    hosted.submit()

    assert "BOOK" in model.heard()
    assert "WISHUB_" not in model.heard()
    assert hosted.actions()[1]["status"] == "unknown"
    hosted.retry_when_due()
    assert hosted.decide(kind="outcome")["status"] == "completed"
    assert stdio_store.lines() == ["fatal"]


@pytest.mark.needs("node")
def test_the_real_filesystem_server(hosted, admin, model, filesystem_server, tmp_path):
    folder = tmp_path.resolve()
    (folder / "work").mkdir()
    (folder / "work" / "link").symlink_to(folder)
    hosted.add_server("files", command=[*filesystem_server, str(folder)])
    admin.patch("/agents/hosted-agent", workspaces=[str(folder / "work")])
    for name in "a.txt", "link/b.txt":
        model.will(calls("files__write_file", path=f"{folder}/work/{name}", content="Hello"))

    hosted.submit()

    assert (folder / "work" / "a.txt").read_text() == "Hello"
    assert [action["status"] for action in hosted.actions()] == ["succeeded", "pending"]


def test_an_awkward_tool_name_becomes_one_that_chat_servers_take():
    names = {servers.tool_name("s", name) for name in ("a.b", "a/b", "a_b", "x" * 99, "x" * 98)}

    assert len(names) == 5
    assert all(len(name) <= 64 and name.isidentifier() for name in names)
