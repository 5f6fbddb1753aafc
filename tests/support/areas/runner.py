import uuid

from tests.support.areas import PEOPLE

API = [
    (PEOPLE, "hosted.get"),
    ({"admin"}, "mcp_servers.list mcp_servers.put mcp_servers.remove mcp_servers.refresh"),
]
PAGES = [
    (PEOPLE, "GET", "hosted"),
    ({"admin"}, "POST", "mcp-server-put mcp-server-refresh mcp-server-remove"),
]


def build(world, admin, agent):
    # With no model set, the hub starts no server.
    name = world.ids["server"] = f"s{uuid.uuid4().hex[:12]}"
    body = world.bodies["mcp_servers.put"] = {"command": ["true", "x"], "env": {"TOKEN": "t"}}
    admin.put(f"/mcp-servers/{name}", **body)


def rows(world):
    from apps.runner.models import Checkpoint

    Checkpoint.objects.create(run_id=world.ids["run_id"], status="idle")
