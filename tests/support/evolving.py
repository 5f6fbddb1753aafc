"""A unit with a flaw, and the calls that make it evolve."""

from tests.support.units import document

FLAWED = "def run(inputs):\n    return {'amount': inputs['price']}\n"
RIGHT = "def run(inputs):\n    return {'amount': inputs['price'] - inputs.get('off', 0)}\n"
EXAMPLE = {"input": {"price": 10}, "output": {"amount": 10}}


def code(text):
    return {"layer_1": {"code": {"language": "python", "content": text}}}


class Flawed:
    """It forgets the discount."""

    def __init__(self, admin, **fields):
        unit = document("Refund amount", **fields) | code(FLAWED)
        unit["layer_3"]["examples"] = [EXAMPLE]
        self.admin, self.id = admin, admin.post("/wisunits", **unit)["wisunit_id"]
        self.path = f"/wisunits/{self.id}"

    def call(self, agent, ok=True, **fields):
        said = {"agent_id": agent.name, "call_success": ok, "execution_time_ms": 5}
        return agent.post("/evolution/calls", wisdom_core_id=self.id, **said | fields)

    def case(self, off):
        expected = {"amount": 100 - off}
        return self.admin.post(
            f"{self.path}/cases", input={"price": 100, "off": off}, expected=expected
        )

    def check(self, **fields):
        return self.admin.post("/evolution/check", wisdom_core_id=self.id, **fields)

    def trigger(self, kind="manual"):
        body = {"wisdom_core_id": self.id, "trigger_type": kind}
        return self.admin.request("POST", "/evolution/trigger", body)

    def evolution(self):
        (latest, *_earlier) = self.admin.get(f"/evolutions?wisunit_id={self.id}")["items"]
        return self.admin.get(f"/evolutions/{latest['evolution_id']}")

    def submit(self, text=RIGHT, by=None, **fields):
        path = f"/evolutions/{self.evolution()['evolution_id']}/candidate"
        return (by or self.admin).post(path, updates=code(text), **fields)

    def roll_out(self):
        self.case(30)
        self.trigger()
        self.submit()
        self.admin.decide(self.evolution()["approval_id"])
