from decimal import Decimal

import pytest

from apps.policy.risk import Risk
from apps.policy.verdict import Outcome, Situation, judge

LEVELS = ("approve", "supervise", "confirm", "auto")


def risk(score, *triggers, read_only=False):
    reversibility = 0 if read_only else 1
    return Risk({"reversibility": reversibility, "others": score - reversibility}, triggers)


def by_level(of, **situation):
    return " ".join(judge(Situation(of, level, **situation)).outcome for level in LEVELS)


DELETE = risk(3, "irreversible_action")
ASKS = "approve confirm confirm confirm"


@pytest.mark.parametrize(
    ("of", "situation", "outcomes"),
    [
        (risk(2, read_only=True), {}, "run run run run"),
        (risk(3, read_only=True), {}, "approve confirm run run"),
        (risk(1), {}, "approve confirm run run"),
        (risk(5), {"watched": True}, "approve run run run"),
        (risk(6), {"watched": True}, ASKS),
        (risk(2, "sensitive_data", read_only=True), {"watched": True}, ASKS),
        (DELETE, {}, ASKS),
        (DELETE, {"authorised": True, "cost": Decimal(1)}, "approve confirm confirm run"),
        (DELETE, {"authorised": True, "cost": Decimal("1.01")}, ASKS),
        (risk(6, "irreversible_action"), {"authorised": True}, ASKS),
        (risk(3, "irreversible_action", "out_of_bounds"), {"authorised": True}, ASKS),
        (risk(9), {"authorised": True}, "approve approve approve approve"),
        (risk(1), {"contested": Outcome.CONFIRM}, ASKS),
        (risk(1), {"contested": Outcome.APPROVE}, "approve approve approve approve"),
        (risk(0, read_only=True), {"doubt": "schema_unchecked"}, ASKS),
        (risk(9), {"schema_problem": "bad"}, "deny deny deny deny"),
        (risk(1), {"run_status": "paused", "schema_problem": "bad"}, "hold hold hold hold"),
        (risk(1), {"run_status": "taken_over"}, "hold hold hold hold"),
        (risk(1), {"run_status": "stopped"}, "deny deny deny deny"),
        (DELETE, {"observe": True}, "run run run run"),
        (risk(9), {"observe": True}, "approve approve approve approve"),
        (risk(1), {"observe": True, "run_status": "paused"}, "hold hold hold hold"),
    ],
)
def test_the_first_line_that_applies(of, situation, outcomes):
    assert by_level(of, **situation) == outcomes


def test_observe_mode_records_what_it_did_not_enforce():
    assert judge(Situation(DELETE, "confirm", observe=True)).observed == Outcome.CONFIRM
    assert judge(Situation(risk(1), "confirm", observe=True)).observed is None
