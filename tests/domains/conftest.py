import pytest

from tests.support.tools import TEXT, TOOLS, tool

SEND = tool("send", {"to": TEXT}, openWorldHint=True, destructiveHint=False)
SEARCH = tool("search", {"query": TEXT}, openWorldHint=True, readOnlyHint=True)


@pytest.fixture
def trusted(admin):
    """An agent whose every call runs alone, unless a pack holds it."""
    agent = admin.new_agent([*TOOLS, SEND, SEARCH], level="auto", workspaces=["/work"])
    admin.post("/rules", name="Everything", effect="allow")
    return agent


@pytest.fixture
def run(trusted):
    return trusted.start_run()


@pytest.fixture
def officer(admin):
    return admin.new_person("approver", name="officer", groups=["privacy"])


@pytest.fixture
def enable(admin):
    return lambda name, **terms: admin.post(f"/domains/{name}/enable", group="privacy", **terms)
