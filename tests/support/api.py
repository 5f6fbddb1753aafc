"""A caller of the REST API, for a live hub and for Django's test client alike."""

import json
import time
import uuid


class Reply:
    def __init__(self, status, content):
        self.status, self.content = status, content

    @property
    def data(self):
        assert self.status < 300, self.content
        return json.loads(self.content)["data"]

    @property
    def error(self):
        assert self.status >= 400, self.content
        return json.loads(self.content)["error"]

    @property
    def refusal(self):
        return self.status, self.error["code"]


class Api:
    """`get`, `post`, `put`, `patch` and `delete` return `data`, and fail the test on an error."""

    def __init__(self, send, key, name=""):
        self._send, self.key, self.name = send, key, name

    def request(self, method, path, body=None, *, raw=None):
        raw = body if isinstance(body, bytes) else raw
        content = raw if raw is not None else b"" if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        response = self._send(method, f"/api/v1{path}", content, headers)
        streamed = getattr(response, "streaming", False)
        return Reply(response.status_code, response.getvalue() if streamed else response.content)

    def get(self, path):
        return self.request("GET", path).data

    def post(self, path, **body):
        return self.request("POST", path, body).data

    def put(self, path, **body):
        return self.request("PUT", path, body).data

    def patch(self, path, **body):
        return self.request("PATCH", path, body).data

    def delete(self, path):
        return self.request("DELETE", path).data

    def as_key(self, key, name=""):
        return Api(self._send, key, name)

    def new_person(self, *roles, name="", **fields):
        name = name or f"{roles[0]}-{uuid.uuid4().hex[:6]}"
        self.post("/people", name=name, roles=roles, **fields)
        return self.as_key(self.post(f"/people/{name}/keys")["key"], name)

    def new_agent(self, tools=(), *, verified=True, name="", **fields):
        """An agent's caller, whose `name` is its id. `fields` are those of registering."""
        name = name or f"agent-{uuid.uuid4().hex[:8]}"
        fields = {"agent_type": "test"} | fields
        made = self.post("/agents/register", agent_id=name, agent_name=name, **fields)
        agent = self.as_key(made["key"], name)
        if tools:
            agent.put(f"/agents/{name}/tools", tools=list(tools))
            if verified:
                self.post(f"/agents/{name}/tools/verify")
        return agent

    def start_run(self, **fields):
        return Run(self, self.post("/runs", **{"title": "A job"} | fields)["run_id"])

    def pending(self, agent, kind="action"):
        query = f"status=pending&kind={kind}&agent_id={agent.name}&limit=100"
        return self.get(f"/approvals?{query}")["items"]

    def answer(self, approval_id, decision="approve", **fields):
        """The whole reply to a decision, which by default names revision 1."""
        body = {"decision": decision, "revision": 1} | fields
        return self.request("POST", f"/approvals/{approval_id}/decision", body)

    def decide(self, approval_id, decision="approve", **fields):
        return self.answer(approval_id, decision, **fields).data

    def control(self, run, command, **fields):
        return self.post(f"/runs/{run.id}/control", command=command, **fields)


class Run:
    def __init__(self, agent, run_id):
        self.agent, self.id = agent, run_id

    def ask(self, tool, arguments=None, *, wait=0, **fields):
        """The whole reply to a proposal. The key is new, and the claim is "c", unless given."""
        body = {"key": uuid.uuid4().hex, "claim": "c", "tool": tool, "arguments": arguments or {}}
        return self.agent.request("POST", f"/runs/{self.id}/actions?wait={wait}", body | fields)

    def propose(self, tool, arguments=None, **fields):
        return self.ask(tool, arguments, **fields).data

    def repeat(self, action, **fields):
        arguments = action["original_arguments"] or action["arguments"]
        return self.propose(action["tool"], arguments, key=action["key"], **fields)

    def report(self, action, **fields):
        body = {"claim": "c", "ok": True} | fields
        return self.agent.post(f"/actions/{action['action_id']}/result", **body)

    def note(self, kind, **fields):
        return self.agent.post(f"/runs/{self.id}/events", kind=kind, **fields)

    def finish(self, ok=True, **fields):
        return self.agent.post(f"/runs/{self.id}/finish", ok=ok, **fields)

    def get(self):
        return self.agent.get(f"/runs/{self.id}")

    def events(self):
        return self.agent.get(f"/runs/{self.id}/events?limit=100")["items"]


def eventually(check, seconds=30):
    """The first truthy result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "The awaited state never came."
        time.sleep(0.05)
    return result
