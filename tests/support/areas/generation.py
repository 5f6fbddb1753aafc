from tests.support.areas import AGENTS, OPERATORS, PEOPLE

API = [
    (OPERATORS | AGENTS, "generations.start"),
    (PEOPLE | AGENTS, "generations.list"),
    (PEOPLE | {"own"}, "generations.get"),
]
PAGES = [
    (PEOPLE, "GET", "generate generation"),
    (OPERATORS, "POST", "generation-start"),
]


def build(world, admin, agent):
    # With no model set it fails at once, which is an error only for a caller who waits.
    made = agent.post("/wisdom-cores/generate?wait=0", prompt="Double a number.")
    world.ids["generation_id"] = made["generation_id"]
    world.queries["generations.start"] = {"wait": 0}
    world.bodies["generations.start"] = {
        "prompt": "Double a number.",
        "kind": "code",
        "domain": "education",
        "title": "Double",
        "context": {"a": "b"},
        "examples": [{"input": {"n": 1}, "output": 2}],
    }
