"""What each page takes for granted before its examples, and what must be true after them.

A scene gets a `Reader`, and a function that gives fixtures by name. The blocks that it leaves are
then run in order. All pages share a hub, so a scene takes back what would disturb another.
"""

import json
import os
import runpy
import shlex
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from apps.safety import registry
from tests.docs.manual import ROOT
from tests.support.api import eventually
from tests.support.chat import Says, gives
from tests.support.hub import PASSWORD
from tests.support.sockets import open_socket
from tests.support.units import publish, skill_md, upload
from wishub import client
from wishub.client._proxy import results

SCENES = {}
FILESYSTEM_SERVER = "npx -y @modelcontextprotocol/server-filesystem"
INCHES = "def run(inputs):\n    return {'mm': inputs['inches'] * 25.4}"


def scene(page):
    return lambda function: SCENES.setdefault(page, function)


def code(content):
    return {"code": {"language": "python", "content": content}}


def tool(name):
    return {"name": name, "description": name, "inputSchema": {"type": "object"}}


def data(output):
    return json.loads(output)["data"]


def last_run(reader, agent):
    return reader.admin.get(f"/runs?agent_id={agent.name}")["items"][0]


def calls(reader, agent):
    actions = reader.admin.get(f"/runs/{last_run(reader, agent)['run_id']}/actions")["items"]
    return [(action["tool"], action["status"]) for action in actions]


def own_unit(reader, name, **fields):
    """Several pages use one name, and each gets a unit of its own under it."""
    own = reader.replace[name] = f"{name}-{os.urandom(3).hex()}"
    return publish(reader.admin, name=own, **fields)


def another_hub(fixture):
    hub = fixture("make_hub")(production=False)
    hub.add_admin()
    return hub


@contextmanager
def receiver():
    """A server's address, and the requests that were posted to it."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            posts.append(SimpleNamespace(body=body, headers=dict(self.headers)))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", posts
        finally:
            server.shutdown()


@scene("README.md")
def readme(reader, fixture):
    agent = reader.admin.new_agent()
    reader.write("skills/brew-tea/SKILL.md", skill_md("brew-tea", "Use when it is four o'clock."))
    reader.replace |= {
        FILESYSTEM_SERVER: shlex.join(fixture("filesystem_server")),
        "/srv/website": str(reader.folder),
        "wha_…": agent.key,
    }
    with reader.approving(agent):
        for block in list(reader.unread):
            reader.act_as(reader.admin if "wishub skill" in block.text else agent)
            if "wishub.client.langchain" in block.text:
                example = runpy.run_path(ROOT / "examples/refunds_langchain.py")
                reader.names["agent"] = example["create_agent"](example["Scripted"](), [])
            reader.run()

    if "refund" in reader.names:
        assert calls(reader, agent) == [("refund", "succeeded")]


@scene("docs/access.md")
def access(reader, fixture):
    reader.replace["/kim/"] = f"/{reader.admin.new_person('operator').name}/"
    assert data(reader.run("/keys"))["scopes"] == ["units:write"]

    reader.admin.new_agent(name="builder")
    reader.admin.post("/namespaces", name="finance")
    assert reader.admin.post("/auth/check", **json.loads(reader.take("user_id")))["granted"]


@scene("docs/api.md")
def api(reader, fixture):
    agent = reader.as_agent()
    with reader.approving(agent):
        reader.run("delete_file")
    assert calls(reader, agent) == [("delete_file", "succeeded")]

    with open_socket(reader.hub.socket_url, agent) as socket:
        socket.connection.send(reader.take("message_id"))
        assert socket.reply_to("1")["type"] == "response"


@scene("docs/audit.md")
def audit(reader, fixture):
    assert reader.run().startswith("The audit chain is whole: ")


@scene("docs/backups.md")
def backups(reader, fixture):
    reader.env["KEPT_KEY"] = str(reader.hub.folder / "data/secret.key")
    assert "is whole" in reader.run("--check")
    assert "Restored" in reader.run("restored")


@scene("docs/budgets.md")
def budgets(reader, fixture):
    reader.admin.new_agent(name="coder")
    assert float(data(reader.run())["left_usd"]) == 20


@scene("docs/cache.md")
def cache(reader, fixture):
    assert "1.08" in reader.run()


@scene("docs/claude-code.md")
def claude_code(reader, fixture):
    reader.replace["wha_…"] = reader.admin.new_agent().key
    reader.run()
    assert "PreToolUse" in (reader.folder / ".claude/settings.json").read_text()


@scene("docs/credits.md")
def credits_(reader, fixture):
    reader.run("/bounties")
    reader.run("/exchange-rates")
    reader.admin.delete("/settings/credits")


@scene("docs/detectors.md")
def detectors(reader, fixture):
    for name in "KINDS", "_secret_detectors", "_other_detectors":
        reader.monkeypatch.setattr(registry, name, getattr(registry, name).copy())
    reader.run_the_rest()

    assert reader.names["masked"].value["password"] == "[masked:password:1]"
    assert reader.names["mask"]("B-204817").value == "[masked:badge:1]"


@scene("docs/domain-packs.md")
def domain_packs(reader, fixture):
    assert data(reader.run("/enable"))["warnings"]
    reader.admin.post("/domains/medical/disable")

    names = reader.take("aliases").encode()
    assert reader.admin.request("PUT", "/domains/finance/screening", names).data
    reader.admin.post("/domains", yaml=reader.take("detectors:"))


@scene("docs/encryption.md")
def encryption(reader, fixture):
    reader.run("rotate")

    # These take a hub's key away, so they get a hub of their own.
    hub = another_hub(fixture)
    reader.act_as(hub.admin, hub)
    reader.run("# with secret.key")
    reader.write("next.key", os.urandom(32).hex())
    reader.env["WISHUB_SECRET_KEY"] = (hub.folder / "data/secret.key").read_text().strip()


@scene("docs/frameworks.md")
def frameworks(reader, fixture):
    agent = reader.as_agent()
    example = SimpleNamespace(**runpy.run_path(ROOT / "examples/refunds_openai_agents.py"))
    example.set_tracing_disabled(True)
    look_up = [example.function_call("look_up", {"order": "A-101"}, call_id="1")]
    model = example.ScriptedModel([look_up, *[[example.assistant_message("Done.")]] * 2])
    clerk = example.Agent("Clerk", model=model, tools=[example.function_tool(example.look_up)])
    reader.names |= {"agent": clerk, "hub": client.Hub(), "Runner": example.Runner}

    with reader.approving(agent):
        reader.run_the_rest()

    assert calls(reader, agent) == [("look_up", "succeeded")]


@scene("docs/generation.md")
def generation(reader, fixture):
    labels = {"title": "Millimetres", "description": "Converts inches to millimetres."}
    examples = [{"input": {"inches": 2}, "output": {"mm": 50.8}}]
    fixture("model").will(Says(INCHES), gives(labels | {"examples": examples}))

    assert data(reader.run())["status"] == "succeeded"


@scene("docs/grpc.md")
def grpc(reader, fixture):
    reader.as_agent()
    reader.replace["127.0.0.1:50051"] = f"127.0.0.1:{reader.hub.env['WISHUB_GRPC_PORT']}"
    reader.run("wishub proto")
    assert "service Gate" in (reader.folder / "wishub.proto").read_text()
    assert "Refunds" in reader.run("grpcurl")


@scene("docs/hosted-agent.md")
def hosted_agent(reader, fixture):
    fixture("model").will(Says("173 euros."))
    task = data(reader.run())

    ended = reader.admin.get(f"/tasks/{task['task_id']}?wait=60")
    assert ended["result"] == {"answer": "173 euros."}


@scene("docs/integrity.md")
def integrity(reader, fixture):
    (skill,) = upload(reader.admin, {"SKILL.md": skill_md("signed-notes")}, "signed")
    reader.replace |= {
        "release-notes": "signed-notes",
        "--namespace platform": "--namespace signed",
    }
    reader.names |= {
        "wisunit_id": skill["wisunit_id"],
        "version": skill["version"],
        "reply": reader.admin.get(f"/wisunits/{skill['wisunit_id']}/signature"),
        "public_key": reader.admin.get("/integrity/public-key")["public_key"],
    }


@scene("docs/mcp-proxy.md")
def mcp_proxy(reader, fixture):
    agent = reader.admin.new_agent()
    reader.replace |= {
        json.dumps(FILESYSTEM_SERVER.split())[1:-1]: json.dumps(fixture("filesystem_server"))[1:-1],
        "/srv/notes": str(reader.folder),
        "the agent's key": agent.key,
    }
    server = json.loads(reader.take("mcpServers"))["mcpServers"]["files"]
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    hello["clientInfo"] = {"name": "reader", "version": "1"}
    command, env = [server["command"], *server["args"]], reader.env | server["env"]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as proxy:

        def send(**message):
            proxy.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
            proxy.stdin.flush()

        send(id=1, method="initialize", params=hello)
        assert "result" in json.loads(proxy.stdout.readline())
        send(method="notifications/initialized")
        eventually(lambda: reader.admin.get(f"/agents/{agent.name}/tools")["items"])
        proxy.communicate(timeout=30)

    assert results.outcome({"result": json.loads(reader.take("wishub/undo"))})["undo"]


@scene("docs/migrations.md")
def migrations(reader, fixture):
    publish(reader.admin, "To migrate", id="ku_20270305_042")
    assert data(reader.run())["migration_plan"]["new_version"] == "1.0.1"

    unit = publish(reader.admin, "With steps", schema={"fields": []})
    layer = {"schema": {"fields": []}, "migrations": json.loads(reader.take('"to"'))}
    reader.admin.put(f"/wisunits/{unit}", updates={"layer_2": layer})
    terms = {"migration_type": "schema", "direction": "upgrade"}
    assert reader.admin.post("/migrations", wisunit_id=unit, **terms)["new_version"] == "1.1.0"


@scene("docs/monitoring.md")
def monitoring(reader, fixture):
    reader.as_agent(name="tidier")


@scene("docs/notifications.md")
def notifications(reader, fixture):
    with receiver() as (url, posts):
        channel = reader.admin.post("/notifications/channels", name="Ours", kind="webhook", url=url)
        path = f"/notifications/channels/{channel['channel_id']}"
        reader.admin.post(f"{path}/test")
        reader.names |= {"secret": channel["secret"], "request": eventually(lambda: posts)[0]}
        reader.admin.delete(path)
    reader.run("standardwebhooks")
    assert reader.names["event"]["type"] == "channel.test"

    reader.run("webhook_hosts")
    reader.admin.delete("/settings/webhook_hosts")


@scene("docs/policy.md")
def policy(reader, fixture):
    rules = reader.take("rules:")
    reader.run("rules export")
    reader.write("rules.yaml", rules)
    reader.run("rules apply")

    applied = reader.admin.get("/rules")["items"]
    for rule in applied:
        reader.admin.delete(f"/rules/{rule['rule_id']}")
    assert len(applied) == 2


@scene("docs/proofs.md")
def proofs(reader, fixture):
    """One hub is both the vendor's and the customer's."""
    admin, agent = reader.admin, reader.admin.new_agent()
    # Generating a key would take several seconds.
    start = "from wishub import startup; startup.start()"
    issue = "from tests.support import proofs; proofs.start_issuing()"
    command = [sys.executable, "-c", f"{start}; {issue}"]
    subprocess.run(command, env=reader.hub.env, cwd=ROOT, check=True)
    for _ in range(10):
        run = agent.start_run()
        run.finish()
        admin.post(f"/runs/{run.id}/review", rating=5)
    key = eventually(lambda: admin.get("/proofs/issuer")["public_key"])
    admin.post("/proofs/pins", name="Acme", public_key=key)
    for side in "vendor", "customer":
        reader.names |= {side: reader.hub.url, f"{side}_key": agent.key}
        reader.env |= {side.upper(): reader.hub.url, f"{side.upper()}_KEY": agent.key}

    said = "Verified: at Acme, task_type is general and trust is at least 0.75."
    assert said in reader.run(said)


@scene("docs/retention.md")
def retention(reader, fixture):
    reader.admin.new_agent(name="support-bot")
    reader.run()
    reader.admin.delete("/settings/retention_days")


@scene("docs/sandbox.md")
def sandbox(reader, fixture):
    own_unit(reader, "inch-to-mm", **json.loads(reader.take("layer_1")))
    assert data(reader.run("/execute"))["outputs"] == {"mm": 50.8}

    with receiver() as (url, posts):
        reader.replace["https://api.example.com"] = url
        egress = {"egress_policy": "restricted", "egress_hosts": ["127.0.0.1"]}
        unit = publish(reader.admin, "Rates", layer_1=code(reader.take("fetch(")) | egress)
        assert reader.admin.post(f"/wisunits/{unit}/execute")["outputs"]["status"] == 200
    assert json.loads(posts[0].body) == {"of": "EUR"}


@scene("docs/scores.md")
def scores(reader, fixture):
    commit = "git add . && git -c user.name=kim -c user.email=kim@example.com commit -qm Change"
    reader.shell(
        f"git init -q && echo 1 >a.txt && {commit} && git update-ref refs/remotes/origin/main HEAD"
        f" && echo 2 >a.txt && {commit} && echo 3 >a.txt"
    )


@scene("docs/sdk.md")
def sdk(reader, fixture):
    agent, names = reader.as_agent(), reader.names
    reader.write("notes/a.txt", "Tea")
    about = {"description": "Use when logs are filling the disk."}
    upload(reader.admin, {"SKILL.md": skill_md("rotate-logs", **about)})
    names["better_text"] = skill_md("rotate-logs", body="Zip the rotated ones too.", **about)

    def refund(order: str, amount: int) -> str:
        return "Refunded"

    with reader.approving(agent):
        reader.run("read_note")
        assert calls(reader, agent) == [("read_note", "succeeded")]
        reader.run("search_units")
        assert (reader.folder / "skills/rotate-logs/SKILL.md").is_file()

        names |= {"refund": names["hub"].tool(refund), "search": lambda query: [query]}
        with names["hub"].run("The shorter examples") as names["run"]:
            reader.run_the_rest()
            names["move"](reader.folder / "notes/a.txt", reader.folder / "notes/b.txt")
            assert names["call_search"]({"query": "tea"}, "call-1") == ["tea"]

    undos = reader.admin.get(f"/runs/{last_run(reader, agent)['run_id']}/rollback")
    assert "notes/b.txt" in json.dumps(undos)


@scene("docs/search.md")
def search(reader, fixture):
    unit = publish(reader.admin, "Cut costs", "Use when the cloud bill has doubled.")
    assert data(reader.run())["items"][0]["id"] == unit


@scene("docs/serving.md")
def serving(reader, fixture):
    reader.replace["Bearer KEY"] = f"Bearer {reader.admin.new_agent().key}"
    server = json.loads(reader.take("mcpServers"))["mcpServers"]["wishub"]

    headers = server["headers"] | {"Accept": "application/json, text/event-stream"}
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert (
        "wishub_search" in reader.hub.http.post(server["url"], headers=headers, json=listing).text
    )


@scene("docs/settings.md")
def settings(reader, fixture):
    refusal = "WISHUB_THREADS=many WISHUB_LLM_TOOL_CALLS=xml wishub audit verify 2>&1 || true"
    assert reader.shell(refusal) == reader.take("problems")

    reader.admin.new_agent(agent_type="support")
    reader.run()
    reader.admin.delete("/settings/high_cost_usd")


@scene("docs/sign-in.md")
def sign_in(reader, fixture):
    reader.env["PASSWORD"] = PASSWORD
    reader.replace |= {"wha_…": reader.admin.new_agent().key, '"…"': f'"{PASSWORD}"'}


@scene("docs/skills.md")
def skills(reader, fixture):
    reader.run()
    assert (reader.folder / ".claude/skills/release-notes/SKILL.md").is_file()


@scene("docs/sync.md")
def sync(reader, fixture):
    staging, production = reader.hub, another_hub(fixture)
    production.start()
    reader.replace["https://hub.example.com"] = production.url
    publish(staging.admin, "Greet", namespace="support")
    reader.env["STAGING_KEY"] = reader.run("sync key").strip()
    reader.env["PRODUCTION_KEY"] = production.admin.get("/sync/key")["public_key"]

    for hub, part in (production, "pin staging"), (staging, "pin production"):
        reader.act_as(hub.admin, hub)
        reader.run(part)
    assert production.admin.get("/wisunits/support:greet")

    publish(staging.admin, "Apologise", namespace="support")
    reader.run("sync export")
    staging.admin.delete("/sync/peers/production")
    reader.act_as(production.admin, production)
    reader.run("sync import")
    assert production.admin.get("/wisunits/support:apologise")


@scene("docs/tasks.md")
def tasks(reader, fixture):
    agent = reader.admin.new_agent(agent_type="writer")

    def write():
        task = agent.post("/tasks/claim?wait=30")["task"]
        agent.post(f"/tasks/{task['task_id']}/complete", lease=task["lease"], result="Quiet.")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert "Quiet." in reader.run()
    finally:
        writer.join()


@scene("docs/terminal.md")
def terminal(reader, fixture):
    run = reader.admin.new_agent([tool("delete")]).start_run()
    asked = [run.propose("delete", {"path": path}) for path in ("/work", "/srv")]
    for placeholder, action in zip(["3fa85f64", "9c41d2e7"], asked, strict=True):
        reader.replace[placeholder] = action["approval_id"][:8]
    reader.run()

    edited, rejected = map(run.repeat, asked)
    assert (edited["arguments"], rejected["status"]) == ({"path": "/work/build"}, "rejected")


@scene("docs/verification.md")
def verification(reader, fixture):
    own_unit(reader, "inch-to-mm", layer_1=code(INCHES))
    assert data(reader.run())["status"] == "passed"


@scene("docs/workers.md")
def workers(reader, fixture):
    agent, names = reader.admin.new_agent(agent_type="counter"), reader.names
    reader.act_as(agent)
    reader.write("notes/a.txt", "Tea at four")

    @contextmanager
    def serving(serve, name):
        worker = threading.Thread(target=serve)
        worker.start()
        try:
            with reader.approving(agent):
                yield
        finally:
            eventually(lambda: names.get(name) or not worker.is_alive())
            if name in names:
                names[name].stop()
            worker.join()

    with client.Hub(reader.hub.url, reader.admin.key) as operator:
        submitting, theirs = reader.take("submit_task"), {"hub": operator}
        with serving(lambda: reader.run("work.serve()"), "work"):
            exec(submitting, theirs)
        assert theirs["task"]["result"] == {"words": 3}

        def apply_patch(patch: str) -> None: ...

        def run_tests() -> dict:
            return {"passed": True}

        names |= {each.__name__: names["hub"].tool(each) for each in (apply_patch, run_tests)}
        reader.run("checkpoint")
        with serving(names["fix"].serve, "fix"):
            task = operator.submit_task("counter", {"patch": "+1"})
            assert operator.wait_for_task(task["task_id"], seconds=60)["status"] == "completed"


@scene("docs/workflows.md")
def workflows(reader, fixture):
    admin, clerk = reader.admin, reader.admin.new_agent(agent_type="clerk")
    publish(admin, name="add-up", layer_1=code("def run(inputs):\n    return sum(inputs['lines'])"))
    reader.write("invoice.yaml", reader.take("workflow_id"))

    def read():
        task = clerk.post("/tasks/claim?wait=30")["task"]
        done = {"lease": task["lease"], "result": {"lines": [40, 2]}}
        clerk.post(f"/tasks/{task['task_id']}/complete", **done)

    worker = threading.Thread(target=read)
    worker.start()
    try:
        assert data(reader.run("jq"))["results"]["total"] == 42
    finally:
        worker.join()

    path = "/workflows/invoice-1042/blackboard"
    reader.names["reading"] = admin.get(path)
    reader.run("pycrdt")
    admin.post(f"{path}/merge", **reader.names["body"])
    assert admin.get(path)["values"] == {"notes": "Line 3 is doubtful."}
