import pytest

from tests.hooks import events
from tests.support.api import Run


class Claude:
    """An agent at level `confirm` that sends events to the hub's route."""

    def __init__(self, admin, workspace="/work", **fields):
        self.admin = admin
        self.agent = admin.new_agent(level="confirm", workspaces=[str(workspace)], **fields)
        self.send(events.event("SessionStart", source="startup"))
        admin.post(f"/agents/{self.agent.name}/tools/verify")

    def reply(self, event, wait=0, **fields):
        return self.agent.post(f"/hooks/claude-code?wait={wait}", event=event, **fields)

    def send(self, event, **fields):
        return self.reply(event, **fields)["answer"]

    def runs(self):
        return self.agent.get("/runs")["items"]

    @property
    def run(self):
        return Run(self.agent, self.runs()[0]["run_id"])

    def actions(self):
        return self.agent.get(f"/runs/{self.run.id}/actions?limit=100")["items"]

    def statuses(self):
        return [action["status"] for action in self.actions()]

    def pending(self):
        return self.admin.pending(self.agent)

    def decide(self, decision="approve", **fields):
        (request,) = self.pending()
        self.admin.decide(request["approval_id"], decision, **fields)

    def control(self, command, **fields):
        return self.admin.control(self.run, command, **fields)


@pytest.fixture
def claude(admin):
    return Claude(admin)


@pytest.fixture
def live(hub, tmp_path):
    return Claude(hub.admin, tmp_path)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    for name in "CLAUDE_CONFIG_DIR", "WISHUB_URL", "WISHUB_KEY":
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"
