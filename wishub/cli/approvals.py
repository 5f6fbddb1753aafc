"""``wishub approvals``."""

import json
import sys
from typing import Any

import click

from wishub.cli._output import (
    Failure,
    Json,
    JsonCommand,
    compact,
    cut,
    emit,
    local,
    misuse,
    say,
    table,
)
from wishub.cli._rest import SHORT_ID, Rest

_STATUSES = ("pending", "approved", "rejected", "expired", "cancelled", "all")

_approval_id = click.argument("prefix", metavar="ID")
_revision = click.option(
    "--revision", type=click.IntRange(1), metavar="N", help="The revision that you saw."
)


@click.group()
def approvals() -> None:
    """Answer the requests that wait for a person.

    These commands use the hub at WISHUB_URL, with a person's key in WISHUB_KEY. ID is a request's
    id, or the start of it.
    """


@approvals.command("list", cls=JsonCommand)
@click.option("--status", type=click.Choice(_STATUSES), default="pending", show_default=True)
@click.option("--kind", metavar="KIND", help="Only this kind, such as action or question.")
@click.option("--agent", metavar="AGENT", help="Only this agent's.")
@click.option("--limit", type=click.IntRange(0), default=0, metavar="N", help="Only the newest N.")
def list_(status: str, kind: str | None, agent: str | None, limit: int, as_json: bool) -> None:
    """List requests, newest first."""
    wanted = None if status == "all" else status
    found = Rest().first("/approvals", limit, status=wanted, kind=kind, agent_id=agent)
    if as_json:
        emit(found)
    elif not found["items"]:
        say(f"No {wanted} requests." if wanted else "No requests.")
    else:
        heading = ["ID", "REV", "STATUS", "AGENT", "KIND", "RISK", "DEADLINE", "ASKS"]
        table([heading, *map(_row, found["items"])])


@approvals.command(cls=JsonCommand)
@_approval_id
def show(prefix: str, as_json: bool) -> None:
    """Show all that a request asks."""
    approval = Rest().find("approval", prefix, likely="pending")
    if as_json:
        emit(approval)
    else:
        _show(approval)


@approvals.command(cls=JsonCommand)
@_approval_id
@click.option("--comment", default="", help="For the agent. To a question, it is the answer.")
@click.option("--arguments", metavar="JSON", help="Approve the call with these arguments instead.")
@click.option(
    "--grant",
    metavar="run|HOURS",
    help="Also allow calls like this one, for the rest of the run or for some hours.",
)
@_revision
def approve(
    prefix: str,
    comment: str,
    arguments: str | None,
    grant: str | None,
    revision: int | None,
    as_json: bool,
) -> None:
    """Approve a request.

    Without --revision, a terminal shows the request and asks first, and a script can approve only
    a request that was never revised.
    """
    decision: Json = {"decision": "approve", "comment": comment}
    if arguments is not None:
        decision |= {"decision": "modify", "arguments": _arguments(arguments)}
    if grant is not None:
        decision["grant"] = _grant(grant)
    hub = Rest()
    approval = hub.find("approval", prefix, likely="pending")
    can_ask = not as_json and sys.stdin.isatty() and sys.stdout.isatty()
    if revision is None and can_ask and approval["status"] == "pending":
        _confirm(approval, decision)
        revision = approval["revision"]
    # Whenever someone looked at a request that is still at revision 1, this is what they saw.
    _decide(hub, approval, decision | {"revision": revision or 1}, as_json)


@approvals.command(cls=JsonCommand)
@_approval_id
@click.option("--comment", required=True, help="Why. The agent reads it.")
@_revision
def reject(prefix: str, comment: str, revision: int | None, as_json: bool) -> None:
    """Reject a request."""
    hub = Rest()
    approval = hub.find("approval", prefix, likely="pending")
    revision = revision or approval["revision"]
    _decide(
        hub, approval, {"decision": "reject", "comment": comment, "revision": revision}, as_json
    )


def _decide(hub: Rest, approval: Json, decision: Json, as_json: bool) -> None:
    short = approval["approval_id"][:SHORT_ID]
    try:
        decided = hub.request("POST", f"/approvals/{approval['approval_id']}/decision", decision)
    except Failure as failure:
        if failure.code == "stale_revision":
            message = (
                f"This request is now at revision {failure.details['revision']}. Read it with "
                f"`wishub approvals show {short}`, then name that revision with --revision."
            )
            raise Failure(failure.code, message, failure.details) from None
        raise
    if as_json:
        emit(decided)
    elif decided["status"] == "pending":
        say(f"Recorded, but {short} is still pending: it needs {_needs(decided)}.")
    else:
        say(f"{decided['status'].capitalize()} {short} of {decided['agent_id']}: {_gist(decided)}")


def _confirm(approval: Json, decision: Json) -> None:
    _show(approval)
    if "arguments" in decision:
        _field("Your edit", *_json_lines(decision["arguments"]))
    if grant := decision.get("grant"):
        span = f"for {grant['hours']:g} hours" if "hours" in grant else "for the rest of the run"
        _field("Your grant", f"calls like this one, {span}")
    if not click.confirm("Approve?"):
        raise Failure("not_confirmed", "Nothing was decided.")


def _arguments(text: str) -> Json:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise misuse(f"--arguments is not JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise misuse("--arguments takes a JSON object with all of the call's arguments.")
    return arguments


def _grant(text: str) -> Json:
    try:
        return {"scope": "run"} if text == "run" else {"hours": float(text)}
    except ValueError:
        raise misuse("--grant takes `run` or a number of hours.") from None


def _row(approval: Json) -> list[object]:
    return [
        approval["approval_id"][:SHORT_ID],
        approval["revision"],
        approval["status"],
        approval["agent_id"],
        approval["kind"],
        approval["details"]["risk"]["score"] if approval["kind"] == "action" else "-",
        local(approval["deadline"]),
        _gist(approval),
    ]


def _gist(approval: Json) -> str:
    is_call = approval["kind"] == "action"
    more = compact(approval["details"]["arguments"]) if is_call else approval["summary"]
    return cut(f"{approval['title']} {more}".strip(), 100)


def _needs(approval: Json) -> str:
    if not approval["stages"]:
        return f"an {approval['audience']}"
    stage = approval["stages"][approval["stage"]]
    missing = stage["quorum"] - sum(v["stage"] == approval["stage"] for v in approval["votes"])
    group = f" in {stage['group']}" if stage["group"] else ""
    return f"{missing} more with the role {approval['audience']}{group}"


def _show(approval: Json) -> None:
    details, by = approval["details"], approval["decided_by"]
    _field("Request", f"{approval['approval_id']} ({approval['kind']})")
    _field("Revision", f"{approval['revision']}{', edited' if approval['edited'] else ''}")
    _field("Status", f"{approval['status']} by {by}" if by else approval["status"])
    _field("Comment", approval["comment"])
    _field("Agent", approval["agent_id"])
    _field("Run", approval["run_id"])
    if approval["kind"] == "action":
        _show_call(details)
    else:
        _field("Asks", approval["title"], approval["summary"])
        _field("Details", *_json_lines(details))
    _field("Approved by", ", ".join(vote["voter"] for vote in approval["votes"]))
    if approval["status"] == "pending":
        _field("Needs", _needs(approval), approval["unanswerable"])
    urgency = approval["priority"] + (", escalated" if approval["escalated"] else "")
    _field("Deadline", f"{local(approval['deadline'], '%Y-%m-%d %H:%M:%S %Z')} ({urgency})")
    _field("Page", approval["url"])


def _show_call(action: Json) -> None:
    _field("Tool", action["tool"])
    _field("Folder", action["cwd"])
    _field("Agent says", action["rationale"])
    if action["edited"]:
        _field("Proposed", *_json_lines(action["original_arguments"]))
    _field("Arguments", *_json_lines(action["arguments"]))
    if action["estimated_cost"] is not None:
        _field("Cost", f"about ${action['estimated_cost']:g}")
    _field("Risk", str(action["risk"]["score"]), *action["risk"]["reasons"])
    _field("Asks because", action["verdict"]["reason"])


def _json_lines(value: Any) -> list[str]:
    return json.dumps(value, ensure_ascii=False, indent=2).split("\n")


def _field(label: str, *lines: str | None) -> None:
    for number, line in enumerate(filter(None, lines)):
        say(f"{'' if number else label:14}{line}")
