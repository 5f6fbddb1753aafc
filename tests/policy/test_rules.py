import html
import re
from urllib.parse import parse_qsl

import pytest

from tests.support.tools import TOOLS

A = {"path": "/work/a"}


def rule(admin, effect, name="", **fields):
    return admin.post("/rules", name=name or effect, effect=effect, **fields)["rule_id"]


def verdict(action):
    return action["verdict"]["outcome"], action["verdict"]["facts"].get("rule")


def test_the_strictest_match_wins_and_is_named(admin, run):
    for effect, outcome in (
        ("allow", "run"),
        ("confirm", "confirm"),
        ("approve", "approve"),
        ("deny", "deny"),
    ):
        rule(admin, effect, tool="delete_*")
        assert verdict(run.propose("delete_file", A)) == (outcome, effect)
    assert "“deny” denies" in run.propose("delete_file", A)["comment"]
    assert run.propose("read_file", A)["verdict"]["facts"] == {"level": "confirm"}


@pytest.mark.parametrize(
    "elsewhere",
    [{"agent_id": "other"}, {"task_type": "other"}, {"tool": "read"}, {"enabled": False}],
)
def test_a_rule_keeps_to_its_scope(admin, run, elsewhere):
    rule(admin, "deny", **elsewhere)
    assert run.propose("read_file", A)["execute"]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("arguments.amount > 99.5 && arguments.amount == 100.0", True),
        ("cost >= 2 && cost < 3", True),
        ("risk > 2", True),
        (
            'risk.score == 3 && risk.reversibility == 2 && "irreversible_action" in risk.triggers',
            True,
        ),
        ('tool == "refund" && call_class == ""', True),
        ("has(arguments.currency) && arguments.currency == 'EUR'", False),
        ("[1, 2].exists(n, n > arguments.amount)", False),
    ],
)
def test_conditions(admin, run, condition, holds):
    rule(admin, "deny", condition=condition)
    action = run.propose("refund", {"amount": 100}, estimated_cost=2.5)
    assert action["verdict"]["code"] == ("rule_denies" if holds else "level_asks")


@pytest.mark.parametrize(
    ("condition", "position"),
    [("arguments.amount >", (1, 19)), ("true &&\n  a b", (2, 5)), ("true && amount > 1", (1, 9))],
)
def test_a_condition_that_does_not_parse_is_refused_with_its_position(admin, condition, position):
    error = admin.request(
        "POST", "/rules", {"name": "r", "effect": "deny", "condition": condition}
    ).error
    assert (error["details"]["line"], error["details"]["column"]) == position
    assert admin.get("/rules")["total"] == 0


@pytest.mark.parametrize(
    "condition", ["1+" * 495 + "1 > 0", "!" * 990 + "true", "arguments" + ".a" * 490]
)
def test_the_longest_conditions_are_survived(admin, run, condition):
    admin.request("POST", "/rules", {"name": "r", "effect": "confirm", "condition": condition})
    assert run.propose("read_file", A)["status"] in ("pending", "executing")


@pytest.mark.parametrize(
    "condition", ["arguments.missing > 1", "arguments.path > 1", "arguments.path", "f(1)"]
)
@pytest.mark.parametrize(("effect", "outcome"), [("allow", "confirm"), ("deny", "approve")])
def test_a_condition_that_fails_asks_a_person(admin, run, condition, effect, outcome):
    rule(admin, effect, condition=condition)
    action = run.propose("read_file", A)
    assert (action["verdict"]["code"], action["verdict"]["outcome"]) == ("rule_failed", outcome)


def test_a_change_takes_effect_with_the_next_call(admin, run):
    rule_id = rule(admin, "deny")
    assert run.propose("read_file", A)["status"] == "denied"
    admin.patch(f"/rules/{rule_id}", effect="confirm")
    assert run.propose("read_file", A)["status"] == "pending"
    admin.delete(f"/rules/{rule_id}")
    assert run.propose("read_file", A)["execute"]
    assert admin.get("/audit?kind=rule")["total"] == 3


def test_a_deny_rule_stops_what_was_approved_and_what_is_edited_into_it(admin, run):
    approved, edited = (run.propose("refund", {"amount": n}) for n in (500, 5))
    admin.decide(approved["approval_id"])
    rule(admin, "deny", condition="arguments.amount > 100")
    assert run.repeat(approved)["status"] == "denied"
    refused = admin.answer(edited["approval_id"], "modify", arguments={"amount": 500})
    assert refused.refusal == (400, "edit_refused")


def test_observe_mode_enforces_deny_and_approve_rules_only(admin):
    run = admin.new_agent(TOOLS, observe=True).start_run()
    for effect, name in ("confirm", "read_file"), ("approve", "add_note"), ("deny", "delete_file"):
        rule(admin, effect, tool=name)
    statuses = [run.propose(name)["status"] for name in ("read_file", "add_note", "delete_file")]
    assert statuses == ["executing", "pending", "denied"]


def test_a_preview_says_what_would_have_changed_and_saves_nothing(admin, run):
    actions = [run.propose("refund", {"amount": amount}) for amount in (5, 20, 500)]
    admin.decide(actions[1]["approval_id"], "reject", comment="No.")
    run.propose("read_file", A)

    preview = admin.post("/rules/preview", effect="allow", condition="arguments.amount < 50")

    assert [preview[k] for k in ("examined", "matched", "failed", "overruled")] == [4, 2, 1, 1]
    totals = {(t["before"], t["after"]): t["count"] for t in preview["totals"]}
    assert totals == {("confirm", "run"): 2, ("run", "confirm"): 1}
    assert admin.get("/rules")["total"] == 0


def test_a_preview_of_a_change_covers_what_the_rule_would_let_go(admin, run):
    rule_id = rule(admin, "deny", tool="read_*")
    run.propose("read_file", A)
    preview = admin.post("/rules/preview", rule_id=rule_id, effect="deny", tool="refund")
    assert preview["totals"] == [{"before": "deny", "after": "run", "count": 1}]


def test_what_people_keep_approving_becomes_a_narrow_suggestion(admin, run):
    def approve(*paths):
        for path in paths:
            admin.decide(run.propose("delete_file", {"path": path})["approval_id"])
        return admin.get("/rules/suggestions")["suggestions"]

    assert approve(*[f"/etc/{n}" for n in range(6)], *[f'/work/"tmp/{n}' for n in range(4)]) == []
    (suggestion,) = approve('/work/"tmp/4')
    admin.post("/rules", **suggestion["rule"])

    assert run.propose("delete_file", {"path": '/work/"tmp/9'})["execute"]
    for riskier in {"path": "/work/src/a"}, {"path": '/work/"tmp/*'}, {"path": '/work/"tmp/.env'}:
        assert run.propose("delete_file", riskier)["status"] == "pending"
    assert admin.get("/rules/suggestions")["suggestions"] == []


def test_one_rejection_rules_a_suggestion_out(admin, run):
    for number in range(7):
        approval_id = run.propose("refund", {"amount": number})["approval_id"]
        admin.decide(approval_id, "approve" if number else "reject", comment="c")
    assert admin.get("/rules/suggestions")["suggestions"] == []


FILE = """\
rules:
  - name: Large refunds
    effect: approve
    tool: refund
    condition: arguments.amount > 100
    stages:
      - group: 财务
        quorum: 2
        exclude_owner: true
  - name: No shell
    effect: deny
    enabled: false
"""


def test_a_file_is_applied_whole_and_exported_as_it_was(admin):
    rule(admin, "allow", name="Old")
    assert admin.put("/rules/file", yaml=FILE, dry_run=True)["deleted"] == ["Old"]
    assert admin.get("/rules")["total"] == 1
    assert admin.put("/rules/file", yaml=FILE)["created"] == ["Large refunds", "No shell"]
    assert admin.get("/rules/file")["yaml"] == FILE
    from_windows = "\ufeff" + FILE.replace("\n", "\r\n")
    assert len(admin.put("/rules/file", yaml=from_windows)["unchanged"]) == 2
    assert admin.put("/rules/file", yaml=FILE.replace("100", "200"))["changed"] == ["Large refunds"]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("effect: deny", "effect: forbid", 11, "allow, confirm"),
        ("quorum: 2", "quorum: 0", 8, "quorum"),
        ("tool: refund", "tools: refund", 4, "Unknown field"),
        ("> 100", ">", 5, "column 19"),
        ("    tool: refund", "\ttool: refund", 4, "character"),
        ("tool: refund", "tool: *_file", 4, "alias"),
        ("tool: refund", "effect: deny", 4, "duplicate"),
        ("No shell", "Large refunds", 10, "twice"),
        ("effect: approve", "effect: allow", 6, "belong to"),
        ("    effect: deny\n", "", 10, "required"),
        ("rules:", "rule:", 1, "rules:"),
        (FILE, "", 1, "rules: []"),
    ],
)
def test_a_mistake_names_its_line_and_changes_nothing(admin, old, new, line, cause):
    rule(admin, "allow", name="Old")
    error = admin.request("PUT", "/rules/file", {"yaml": FILE.replace(old, new)}).error
    assert error["message"].startswith(f"Line {line}: ")
    assert cause in error["message"]
    assert [kept["name"] for kept in admin.get("/rules")["items"]] == ["Old"]


def test_the_commands_work_remotely_and_locally(own_hub, tmp_path):
    file = tmp_path / "rules.yaml"
    file.write_text(FILE, encoding="utf-16")
    assert "2 created" in own_hub.command("rules", "apply", str(file)).stdout
    run = own_hub.admin.new_agent(TOOLS).start_run()
    assert verdict(run.propose("refund", {"amount": 500})) == ("approve", "Large refunds")

    own_hub.env |= {"WISHUB_URL": own_hub.url, "WISHUB_KEY": own_hub.admin.key}
    assert own_hub.command("rules", "export").stdout == FILE
    failed = own_hub.command("rules", "apply", "-", stdin=FILE.replace("deny", "forbid"))
    assert (failed.returncode, failed.stderr[:15]) == (1, "Error: Line 11:")


def test_a_suggestion_that_was_saved_switched_off_is_not_made_again(admin, run):
    for number in range(5):
        admin.decide(run.propose("refund", {"amount": number})["approval_id"])
    (suggestion,) = admin.get("/rules/suggestions")["suggestions"]
    admin.post("/rules", **suggestion["rule"], enabled=False)
    assert admin.get("/rules/suggestions")["suggestions"] == []


def test_a_suggestion_opens_as_a_form_and_keeps_to_the_amounts_that_were_approved(
    signed_in, admin, run
):
    for amount in 10, 20, 50, 30, 40:
        admin.decide(run.propose("refund", {"amount": amount})["approval_id"])
    link = html.unescape(re.search(r'/rules/new\?[^"]+', signed_in.get("/rules").text)[0])
    assert "&lt;= 50</textarea>" in signed_in.get(link).text
    signed_in.post(link, dict(parse_qsl(link.partition("?")[2])) | {"enabled": "on"})
    assert [run.propose("refund", {"amount": n})["execute"] for n in (50, 51)] == [True, False]


@pytest.mark.parametrize(
    "text", ["%YAML 1.5\n---\nrules: []", "a: !!bool x", 'a: "\\UFFFFFFFF"', "[" * 9999]
)
def test_no_file_is_a_server_error(admin, text):
    assert admin.request("PUT", "/rules/file", {"yaml": text}).refusal == (
        400,
        "invalid_rules_file",
    )


def test_a_condition_that_could_exhaust_the_parser_is_refused(admin):
    rule = {"name": "Deep", "effect": "deny", "condition": "(" * 2000 + "true" + ")" * 2000}
    assert admin.request("POST", "/rules", rule).refusal == (400, "invalid_condition")
