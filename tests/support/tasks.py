"""Submitting tasks and working on them, through the API."""

import uuid

from tests.support.api import Run
from tests.support.tools import TOOLS

MEDIUM = {"scope": 2, "dependencies": 1}
COMPLEX = {"scope": 2, "dependencies": 2, "reversibility": 2}
CRITICAL = COMPLEX | {"security": 2, "clarity": 1}


class Pool:
    """An agent type of its own, so that no other test's task is claimed."""

    def __init__(self, admin):
        self.admin, self.type = admin, f"type-{uuid.uuid4().hex[:8]}"
        admin.post("/agent-types", type_id=self.type)

    def agent(self, tools=TOOLS, **fields):
        fields = {"level": "confirm", "workspaces": ["/work"], "agent_type": self.type} | fields
        return self.admin.new_agent(tools, **fields)

    def body(self, **fields):
        return {"agent_type": self.type, "task_data": {"prompt": "Do it"}} | fields

    def submit(self, **fields):
        return self.admin.post("/tasks", **self.body(**fields))

    def get(self, task):
        return self.admin.get(f"/tasks/{task['task_id']}")


class Attempt(Run):
    """A claimed task. Its calls carry the lease."""

    def __init__(self, agent, task):
        super().__init__(agent, task["run_id"])
        self.task, self.lease = task, task["lease"]

    def __getitem__(self, name):
        return self.task[name]

    def ask(self, tool, arguments=None, **fields):
        return super().ask(tool, arguments, **{"lease": self.lease} | fields)

    def do(self, tool, arguments=None, **result):
        action = self.propose(tool, arguments)
        assert action["execute"], action
        return self.report(action, **result)

    def send(self, verb, **fields):
        """The whole reply to a heartbeat, complete, fail or release."""
        body = {"lease": self.lease} | fields
        return self.agent.request("POST", f"/tasks/{self['task_id']}/{verb}", body)


def claim(agent, wait=0, **fields):
    task = agent.post(f"/tasks/claim?wait={wait}", **fields)["task"]
    return task and Attempt(agent, task)
