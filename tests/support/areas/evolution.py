from tests.support.areas import AGENTS, OPERATORS, PEOPLE
from tests.support.evolving import RIGHT, Flawed, code

API = [
    (OPERATORS | {"own"}, "feedback.report"),
    (PEOPLE | AGENTS, "feedback.check feedback.by_version cases.list"),
    (PEOPLE | AGENTS, "evolutions.list evolutions.get"),
    (PEOPLE, "corrections.list"),
    (OPERATORS, "cases.add cases.remove corrections.make_case"),
    (OPERATORS, "evolutions.trigger evolutions.release evolutions.cancel"),
    (OPERATORS | AGENTS, "evolutions.submit"),
]
PAGES = [
    (PEOPLE, "GET", "evolutions evolution unit-feedback"),
    (OPERATORS, "POST", "evolution-manage unit-evolve unit-cases correction-case"),
]


def build(world, admin, agent):
    idle, waiting, rolling = Flawed(admin), Flawed(admin), Flawed(admin)
    run = agent.start_run()
    agent.post(f"/runs/{run.id}/units", unit=idle.id)
    admin.decide(run.propose("refund", {"amount": 5})["approval_id"], "reject", comment="No.")
    (correction,) = admin.get(f"{idle.path}/corrections")["items"]
    rolling.roll_out()
    world.ids |= {
        "evolution_id": waiting.trigger().data["evolution_id"],
        "correction_id": correction["correction_id"],
        "case_id": idle.case(30)["case_id"],
    }
    world.ids_for["evolutions.release"] = {"evolution_id": rolling.evolution()["evolution_id"]}
    about_a_unit = "feedback.by_version cases.list cases.add cases.remove corrections.list"
    for each in f"{about_a_unit} unit-feedback unit-evolve unit-cases".split():
        world.ids_for[each] = {"ref": idle.id}
    named, case = {"wisdom_core_id": idle.id}, {"input": {"price": 1}, "expected": {"amount": 1}}
    call = {"agent_id": agent.name, "call_success": True, "execution_time_ms": 1}
    said = {"feedback_score": "good", "feedback_comment": "c", "inputs": {}, "expected": 1}
    world.bodies |= {
        "feedback.report": named | call | said | {"version": "1.0.0", "run_id": run.id},
        "feedback.check": named | {"time_window": "1d"},
        "cases.add": case,
        "corrections.make_case": case,
        "evolutions.trigger": named | {"trigger_type": "manual", "reason": "r"},
        "evolutions.submit": {"updates": code(RIGHT), "note": "n"},
        "evolutions.cancel": {"reason": "r"},
    }
