from dataclasses import replace
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from apps.approvals.stages import merge
from apps.policy import reasons
from apps.policy.risk import Risk, assess
from apps.policy.verdict import Match, Outcome, Situation, judge
from tests.policy.test_risk import calls, claims

LEVELS = ["approve", "supervise", "confirm", "auto"]
ORDER = [Outcome.RUN, Outcome.CONFIRM, Outcome.APPROVE, Outcome.DENY]
MANY = settings(max_examples=300)

dimensions = st.fixed_dictionaries(dict.fromkeys(reasons.DIMENSIONS, st.sampled_from([0, 0, 1, 2])))
triggers = st.lists(st.sampled_from(list(reasons.TRIGGERS)), max_size=1).map(tuple)
stage = st.fixed_dictionaries(
    {
        "group": st.sampled_from(["", "a", "b"]),
        "quorum": st.integers(1, 3),
        "exclude_owner": st.booleans(),
    }
)
chains = st.lists(stage, max_size=3)


def matches(*effects):
    problems = st.sampled_from(["", "", "It failed."])
    return st.builds(Match, st.just("r"), st.sampled_from(effects), problems, chains)


situations = st.builds(
    Situation,
    risk=st.builds(Risk, dimensions, triggers),
    level=st.sampled_from(LEVELS),
    observe=st.sampled_from([False, False, False, True]),
    watched=st.booleans(),
    cost=st.sampled_from([Decimal(0), Decimal(2)]),
    doubt=st.sampled_from(["", "", "", "tool_changed"]),
    contested=st.sampled_from([None, None, None, Outcome.CONFIRM, Outcome.APPROVE]),
    flagged=st.booleans(),
    rules=st.just([]) | st.lists(matches("allow", "confirm", "approve", "deny"), max_size=2),
    grant=st.sampled_from([None, None, {"person": "p"}]),
    authorised=st.booleans(),
)


def asks(situation, **changes):
    return ORDER.index(judge(replace(situation, **changes)).outcome)


@MANY
@given(situations)
def test_a_higher_level_never_asks_more(situation):
    asked = [asks(situation, level=level) for level in LEVELS]
    assert asked == sorted(asked, reverse=True)


@MANY
@given(situations, dimensions, triggers)
def test_a_higher_risk_never_asks_less(situation, other, more):
    risk = situation.risk
    raised = {name: max(points, other[name]) for name, points in risk.dimensions.items()}
    higher = Risk(raised, tuple(dict.fromkeys(risk.triggers + more)))
    assert asks(situation, risk=higher) >= asks(situation)


@MANY
@given(situations, calls, claims)
def test_nothing_an_agent_declares_makes_it_ask_less(situation, call, said):
    bare, declared = assess(call), assess(replace(call, **said))
    cost = said["estimated_cost"]
    assert asks(situation, risk=declared, cost=cost) >= asks(situation, risk=bare, cost=Decimal(0))


@MANY
@given(situations, matches("confirm", "approve", "deny"), st.booleans())
def test_adding_a_rule_other_than_allow_never_asks_less(situation, rule, first):
    rules = [rule, *situation.rules] if first else [*situation.rules, rule]
    before, after = judge(situation), judge(replace(situation, rules=rules))
    assert ORDER.index(after.outcome) >= ORDER.index(before.outcome)
    if after.outcome == Outcome.APPROVE:
        assert all(covered(needed, after.stages) for needed in before.stages)


@MANY
@given(situations, st.sampled_from(list(reasons.DIMENSIONS)), st.integers(1, 2))
def test_risk_9_and_10_always_reach_a_person(situation, name, points):
    risk = Risk(dict.fromkeys(reasons.DIMENSIONS, 2) | {name: points})
    denied = any(rule.effect == "deny" and not rule.problem for rule in situation.rules)
    outcome = judge(replace(situation, risk=risk)).outcome
    assert outcome == (Outcome.DENY if denied else Outcome.APPROVE)


def covered(needed, chain):
    return any(
        all(stage[k] >= needed[k] for k in stage) and stage["group"] == needed["group"]
        for stage in chain
    )


@given(chains, chains)
def test_merged_stages_are_as_strict_as_each_chain(one, other):
    merged = merge(one, other)
    assert all(covered(needed, merged) for needed in one + other)
    assert merge(one, one) == one
