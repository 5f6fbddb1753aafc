import uuid

from tests.support.areas import AGENTS, OPERATORS, PEOPLE
from tests.support.units import publish

API = [
    (OPERATORS | AGENTS, "executions.start"),
    (PEOPLE | AGENTS, "executions.list"),
    (PEOPLE | {"own"}, "executions.get"),
    (OPERATORS | {"own"}, "executions.replay"),
]
PAGES = [
    (PEOPLE, "GET", "executions execution"),
    (OPERATORS, "POST", "unit-execute execution-replay"),
]


def build(world, admin, agent):
    name = f"echo-{uuid.uuid4().hex[:8]}"
    code = {"language": "python", "content": "def run(inputs):\n    return inputs"}
    unit = publish(admin, name, layer_1={"code": code})
    made = agent.post(f"/wisunits/{unit}/execute", inputs={"a": 1})
    for each in "executions.get", "executions.replay", "execution", "execution-replay":
        world.ids_for[each] = {"execution_id": made["execution_id"]}
    for each in "executions.start", "executions", "unit-execute":
        world.ids_for[each] = {"ref": unit}
    call = {"inputs": {"a": 1}, "version": "1.0.0", "timeout": 5, "args": [], "stdin": ""}
    world.bodies |= {"executions.start": call | {"async": False}}
    world.bodies |= {"executions.replay": {"async": False}}
