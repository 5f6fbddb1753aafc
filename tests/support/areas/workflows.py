import uuid

from tests.support.areas import AGENTS, OPERATORS, PEOPLE
from tests.support.tasks import claim

API = [
    (PEOPLE | AGENTS, "workflows.list"),
    (PEOPLE, "workflows.get"),
    (OPERATORS, "workflows.submit workflows.check workflows.cancel workflows.resume"),
    (PEOPLE | {"own"}, "blackboards.get"),
    (OPERATORS | {"own"}, "blackboards.write blackboards.merge"),
]
PAGES = [
    (PEOPLE, "GET", "workflows workflow"),
    (OPERATORS, "GET", "workflow-new"),
    (OPERATORS, "POST", "workflow-new workflow-manage"),
]


def build(world, admin, agent):
    def submit(agent_type):
        steps = [
            {"step_id": "a", "agent_type": agent_type, "priority": "critical", "max_retries": 0}
        ]
        return admin.post("/workflows", workflow={"name": "W", "steps": steps})["workflow_id"]

    about = admin.get(f"/agents/{agent.name}")
    admin.patch(f"/agents/{agent.name}", max_concurrent_tasks=about["max_concurrent_tasks"] + 1)
    cancelled = submit(about["agent_type"])
    admin.post(f"/workflows/{cancelled}/cancel")
    world.ids["workflow_id"] = submit(about["agent_type"])
    claim(agent)
    world.ids_for["workflows.resume"] = {"workflow_id": cancelled}
    step = {"step_id": "a", "agent_type": about["agent_type"], "inputs": {"a": "{{inputs.a}}"}}
    graph = {"name": "W", "steps": [step | {"depends_on": [], "timeout": 9}]}
    terms = {"workflow_id": uuid.uuid4().hex, "inputs": {"a": 1}, "blackboard_ttl": 9}
    world.bodies |= {
        "workflows.submit": terms | {"workflow": graph},
        "workflows.check": {"source": f"workflow: {graph}", "inputs": {"a": 1}},
        "workflows.cancel": {"reason": "r"},
        "blackboards.write": {"values": {"a": 1}, "remove": ["b"], "expected_version": 0},
        "blackboards.merge": {"update": "AAA="},
    }
