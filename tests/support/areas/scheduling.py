from tests.support.areas import AGENTS, OPERATORS, PEOPLE
from tests.support.tasks import claim

API = [
    (PEOPLE, "agent_types.list pools.list tasks.stream"),
    (OPERATORS, "agent_types.define agent_types.change agents.invoke"),
    (OPERATORS, "tasks.submit tasks.submit_many tasks.cancel tasks.retry tasks.resume"),
    (PEOPLE | AGENTS, "tasks.list"),
    (PEOPLE | {"own"}, "tasks.get"),
    (AGENTS, "tasks.claim"),
    ({"own"}, "tasks.heartbeat tasks.complete tasks.fail tasks.release runs.confirm_plan"),
]
PAGES = [
    (PEOPLE, "GET", "tasks task pools"),
    (OPERATORS, "GET", "task-new"),
    (OPERATORS, "POST", "task-new task-manage pool-save"),
]


def build(world, admin, agent):
    def invoke():
        return admin.post(f"/agents/{agent.name}/invoke", task_data={}, mode="async")["task_id"]

    terms = {"task_data": {"a": "b"}, "priority": "low", "risk": {"scope": 1}, "title": "T"}
    terms |= {"timeout_seconds": 9, "retry_on_failure": True, "max_retries": 1, "task_type": "t"}
    slots = admin.get(f"/agents/{agent.name}")["max_concurrent_tasks"]
    admin.patch(f"/agents/{agent.name}", max_concurrent_tasks=slots + 5)
    # Done already, so that a call that waits for it has its result.
    done = terms | {"task_id": f"done-{world.ids['run_id']}", "mode": "async"}
    admin.post(f"/agents/{agent.name}/invoke", **done)
    for task in agent.post("/tasks/claim", limit=9)["tasks"]:
        agent.post(f"/tasks/{task['task_id']}/complete", lease=task["lease"])
    invoke()
    held = claim(agent)
    cancelled = invoke()
    admin.post(f"/tasks/{cancelled}/cancel")
    world.ids |= {"task_id": held["task_id"], "type_id": "test"}
    world.ids_for["tasks.retry"] = {"task_id": cancelled}
    lease = {"lease": held.lease}
    task = terms | {"task_id": "fresh", "agent_type": "test", "ask_model": True}
    kind = {"name": "N", "description": "d", "capabilities": ["a"]}
    evidence = {"text": "t", "steps": ["s"], "action_id": "a", "url": "u", "passed": True}
    plan = {"steps": ["a"], "estimated_cost": 1, "estimated_seconds": 1, "risks": ["r"]}
    world.bodies |= {
        "agent_types.define": kind | {"type_id": "new"},
        "agent_types.change": kind,
        "agents.invoke": done,
        "tasks.submit": task,
        "tasks.submit_many": {"tasks": [task]},
        "tasks.cancel": {"reason": "r"},
        "tasks.claim": {"limit": 2, "key": "k"},
        "tasks.heartbeat": lease,
        "tasks.complete": lease | {"result": {"a": "b"}, "evidence": [evidence]},
        "tasks.fail": lease | {"error": "e", "retry": False},
        "tasks.release": lease,
        "runs.confirm_plan": plan | {"key": "k"},
    }
