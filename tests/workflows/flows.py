"""Submitting workflows and doing their steps."""

import uuid

from apps.workflows.models import Workflow
from apps.workflows.services import advancing
from tests.support.tasks import Pool, claim
from tests.support.units import publish


class Flows:
    def __init__(self, admin):
        self.admin, self.pool = admin, Pool(admin)
        self.agent = self.pool.agent(max_concurrent_tasks=20)

    def task(self, step_id, *depends_on, **inputs):
        step = {"step_id": step_id, "agent_type": self.pool.type, "max_retries": 0}
        return step | {"depends_on": list(depends_on), "inputs": inputs}

    def unit(self, expression, **layer_1):
        code = {"language": "python", "content": f"def run(inputs):\n    {expression}"}
        return publish(self.admin, f"unit-{uuid.uuid4().hex[:8]}", layer_1={"code": code} | layer_1)

    def body(self, *steps, **fields):
        return {"workflow": {"name": "W", "steps": steps}, "execution_mode": "parallel"} | fields

    def submit(self, *steps, **fields):
        made = self.admin.post("/workflows", **self.body(*steps, **fields))
        return Flow(self, made["workflow_id"])

    def claim(self, wait=0):
        return claim(self.agent, wait)


class Flow:
    def __init__(self, flows, workflow_id):
        self.flows, self.admin, self.id = flows, flows.admin, workflow_id
        self.path = f"/workflows/{workflow_id}"
        self.board = f"{self.path}/blackboard"

    def get(self):
        return self.admin.get(self.path)

    def advanced(self):
        """In this process no worker runs, so the test does its part."""
        advancing.advance_what_is_due()
        advancing.advance(Workflow.objects.get(workflow_id=self.id).pk, call_units=True)
        return self.get()

    def steps(self):
        return {step["step_id"]: step for step in self.get()["steps"]}

    def having(self, status):
        return "".join(name for name, step in self.steps().items() if step["status"] == status)

    def attempts(self):
        """Claim all that is queued, by step."""
        names = {step["task_id"]: name for name, step in self.steps().items()}
        return {names[held["task_id"]]: held for held in iter(self.flows.claim, None)}

    def finish(self, attempt, result=None):
        assert attempt.send("complete", result=result).data["status"] == "completed"
        return self.advanced()
