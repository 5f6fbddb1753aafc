"""The hub's users. Each method is one round of one user's work, and writes down its receipts."""

import base64
import hashlib
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from benchmarks.faults import agent
from benchmarks.faults.cluster import Cluster
from benchmarks.faults.processes import tethered
from benchmarks.faults.receipts import Receipts
from benchmarks.faults.rest import Rest, data_of
from benchmarks.faults.waiting import PATIENCE_SECONDS, require, until
from wishub.client import Hub, Rejected

CREW = "crew"
EDITED = "-edited"

_SKILL = "---\nname: {name}\ndescription: Keeps the records of {name}.\n---\nRead them in order.\n"
_DOUBLE = {
    "name": "double",
    "layer_1": {
        "code": {"language": "python", "content": "def run(inputs):\n return 2 * inputs['n']"}
    },
    "layer_2": {"metadata": {}, "schema": {}, "dependencies": []},
    "layer_3": {"title": "Double", "description": "Doubles a number."},
}


class Clients:
    def __init__(self, cluster: Cluster, admin: Rest, seed: int) -> None:
        self.admin, self.receipts, self._seed = admin, Receipts(), seed
        self.effects = cluster.folder / "effects"
        self.effects.touch()
        self._operator = Hub(admin.url, admin.key, retry_seconds=PATIENCE_SECONDS)
        self._racer = admin.as_key(self._register("caller", "caller"))
        self._sdk = Hub(admin.url, self._racer.key, retry_seconds=PATIENCE_SECONDS)
        agent.tools(self._sdk, self.effects)
        self._sdk.announce()
        admin.post("/agents/caller/tools/verify")
        for name in "agent-1", "agent-2":
            command = tethered([sys.executable, "-m", agent.__name__, self.effects])
            env = {"WISHUB_URL": admin.url, "WISHUB_KEY": self._register(name, CREW)}
            process = cluster.add(name, command, cluster.env | env)
            process.answers = partial(process.has_said, agent.READY)
            cluster.revive(name)
            admin.post(f"/agents/{name}/tools/verify")
        admin.post("/wisunits", **_DOUBLE)

    def submit_task(self, name: str, **data: Any) -> None:
        self._operator.submit_task(CREW, data, task_id=name, max_retries=20)
        self.receipts.tasks.append(name)

    def await_task(self, name: str) -> dict[str, Any]:
        return self._operator.wait_for_task(name, seconds=PATIENCE_SECONDS)

    def have_task_done(self, name: str) -> None:
        self.submit_task(name)
        self.await_task(name)

    def call_tools(self, name: str) -> None:
        """Through the SDK's socket: one call that is allowed, and one that waits for a person."""
        with self._sdk.run(name) as run:
            for tool, effect in ("record", f"{name}-free"), ("overwrite", name):
                try:
                    action = run.propose(tool, {"name": effect})
                except Rejected:
                    require(self._decision_on(name) == "reject", f"Nobody rejected {name}.")
                    continue
                require(action.execute, f"{effect} was never handed out.")
                done = agent.recorder(self.effects)(action.arguments["name"])
                run.report(action, done)
                self.receipts.actions[action.action_id] = "succeeded", done

    def race_for_call(self, name: str) -> None:
        """Over REST, two invocations ask for one key. Only one may be told to run it."""
        run_id = self._racer.post("/runs", title=name)["run_id"]

        def invoke(claim: str) -> None:
            call = {"key": name, "claim": claim, "tool": "record", "arguments": {"name": name}}
            action: Any = {"status": "pending", "execute": False}
            # The rejections cost the agent trust, so in time these too wait for a person.
            while action["status"] in ("pending", "approved") and not action["execute"]:
                action = self._racer.post(f"/runs/{run_id}/actions?wait=20", **call)
            self.receipts.actions[action["action_id"]] = "succeeded", name
            if action["execute"]:
                agent.recorder(self.effects)(name)
                result = {"claim": claim, "ok": True, "output": name}
                self._racer.post(f"/actions/{action['action_id']}/result", **result)

        with ThreadPoolExecutor(2) as rivals:
            list(rivals.map(invoke, "ab"))
        self._racer.post(f"/runs/{run_id}/finish", ok=True)

    def publish_unit(self, name: str) -> None:
        """Two versions with files. Any server must give the newer one at once, cached or not."""
        chance, digests = self._chance(name), dict[str, str]()
        for number in 1, 2:
            path, content = f"records/{number}.bin", chance.randbytes(chance.randrange(1, 20_000))
            files = {path: {"base64": base64.b64encode(content).decode()}}
            if number == 1:
                saved = self.admin.post("/wisunits", skill_md=_SKILL.format(name=name), files=files)
            else:
                saved = self.admin.put(f"/wisunits/{name}", updates={"files": files})
            digests = digests | {path: hashlib.sha256(content).hexdigest()}
            self.receipts.units[saved["wisunit_id"], saved["version"]] = digests
            served = self.admin.get(f"/wisunits/{name}")["version"]
            require(served == saved["version"], f"{name} was served at its old version {served}.")

    def run_workflow(self, name: str) -> None:
        """A task and then a unit's code, which is work for Celery."""
        number = self._chance(name).randrange(1000)
        steps = [
            {"step_id": "first", "agent_type": CREW, "max_retries": 20},
            {"step_id": "second", "skill_id": "double", "inputs": {"n": number}},
        ]
        workflow = {"name": name, "steps": steps}
        self.admin.post("/workflows", workflow_id=name, workflow=workflow, timeout=3600)

        def ended() -> Any:
            found = self.admin.get(f"/workflows/{name}?wait=20")
            if found["status"] == "failed":
                # Code that was cut off is not run again unless a person says so.
                require("stopped" in str(found["error"]), f"{name} failed: {found['error']}")
                self.admin.send("POST", f"/workflows/{name}/resume")
            return found if found["status"] == "completed" else None

        found = until(f"the workflow {name}", ended)
        require(found["results"]["second"] == 2 * number, f"{name} gave {found['results']}.")
        self.receipts.tasks.append(found["results"]["first"])
        self.receipts.workflows[name] = found["status"], found["results"]

    def decide(self) -> None:
        """The person at the inbox."""
        for request in self.admin.get("/approvals?status=pending&limit=100")["items"]:
            if request["kind"] not in ("action", "outcome"):
                continue
            name, answer = request["details"]["arguments"]["name"], dict[str, Any]()
            if request["kind"] == "outcome":
                # An agent died before it reported this call, so the person goes and looks.
                decision = "approve" if name in self.effects.read_text().split() else "reject"
            else:
                decision = self._decision_on(name)
                answer = {"arguments": {"name": name + EDITED}} if decision == "modify" else {}
            answer |= {"decision": decision, "revision": request["revision"], "comment": "Seen."}
            reply = self.admin.send("POST", f"/approvals/{request['approval_id']}/decision", answer)
            # 409: the reply to this very decision was lost, or a late report came first.
            if reply.status_code != 409:
                self.receipts.decisions[request["approval_id"]] = data_of(reply)["status"]
            if request["kind"] == "action" and decision == "reject":
                self.receipts.actions[request["details"]["action_id"]] = "rejected", name

    def note_anchor(self) -> None:
        for entry in self.admin.get("/audit?limit=100")["items"]:
            if entry["position"]:
                self.receipts.anchors[entry["position"]] = entry["hash"]
                return

    def close(self) -> None:
        self._sdk.close()
        self._operator.close()

    def _register(self, name: str, agent_type: str) -> str:
        fields = {"agent_id": name, "agent_name": name, "agent_type": agent_type}
        made = self.admin.post(
            "/agents/register", level="confirm", max_concurrent_tasks=2, **fields
        )
        return str(made["key"])

    def _decision_on(self, name: str) -> str:
        if not name.startswith("call-") or name.endswith("-free"):
            return "approve"
        return self._chance(name).choice(["approve", "modify", "reject"])

    def _chance(self, name: str) -> random.Random:
        return random.Random(f"{self._seed} {name}")
