"""The person's side of a test: one new agent, seen and steered through the REST API."""

import uuid

from tests.support.api import eventually


class Desk:
    def __init__(self, hub, folder):
        self.workspace = folder / "workspace"
        self.workspace.mkdir(parents=True)
        self._admin = hub.admin
        self.type = f"type-{uuid.uuid4().hex[:8]}"
        self._agent = hub.admin.new_agent(
            level="confirm", workspaces=[str(self.workspace)], agent_type=self.type
        )
        self.agent_id = self._agent.name
        self.url, self.key = hub.url, self._agent.key
        self.environment = {"WISHUB_URL": self.url, "WISHUB_KEY": self.key}
        self.get = hub.admin.get

    def tools(self):
        return self.get(f"/agents/{self._agent.name}/tools")["items"]

    def verify(self):
        self._admin.post(f"/agents/{self._agent.name}/tools/verify")

    def change(self, **fields):
        self._admin.patch(f"/agents/{self._agent.name}", **fields)

    def halt(self, reason):
        self._admin.post("/halts", agent_id=self._agent.name, reason=reason)

    def release(self):
        self._admin.delete(f"/halts?agent_id={self._agent.name}")

    def revoke_key(self):
        keys = f"/agents/{self._agent.name}/keys"
        self._admin.delete(f"{keys}/{self.get(keys)['items'][0]['key_id']}")

    def submit(self, data=None, **terms):
        return self._admin.post("/tasks", agent_type=self.type, task_data=data or {}, **terms)

    def ended(self, task):
        task = self.get(f"/tasks/{task['task_id']}?wait=30")
        assert task["finished_at"], task
        return task

    def runs(self):
        runs = self.get(f"/runs?agent_id={self._agent.name}")["items"]
        return sorted(runs, key=lambda run: run["created_at"])

    def run(self):
        return eventually(self.runs)[-1]

    def events(self):
        return self.get(f"/runs/{self.run()['run_id']}/events?limit=100")["items"]

    def actions(self, run_id=None):
        actions = self.get(f"/runs/{run_id or self.run()['run_id']}/actions?limit=100")["items"]
        return sorted(actions, key=lambda action: action["created_at"])

    def wait_for_actions(self, *statuses):
        eventually(lambda: tuple(each["status"] for each in self.actions()) == statuses)

    def control(self, command, **fields):
        self._admin.post(f"/runs/{self.run()['run_id']}/control", command=command, **fields)

    def open_approvals(self, kind="action"):
        return self._admin.pending(self._agent, kind)

    def pending(self, kind="action"):
        """Wait for a request, which must be the only one."""
        [approval] = eventually(lambda: self.open_approvals(kind))
        return approval

    def pending_by(self, argument, count):
        """Wait for several requests, and name each by one of its arguments."""
        eventually(lambda: len(self.open_approvals()) == count)
        return {each["details"]["arguments"][argument]: each for each in self.open_approvals()}

    def decide(self, approval, decision, **fields):
        revision = approval["revision"]
        self._admin.decide(approval["approval_id"], decision, revision=revision, **fields)
