"""``wishub runs``."""

import time
from urllib.parse import quote

import click

from wishub.cli._events import ENDINGS, PAUSE_SECONDS, follow, patiently
from wishub.cli._output import Json, JsonCommand, compact, cut, emit, local, misuse, say, table
from wishub.cli._rest import SHORT_ID, Rest

_OPEN = ("running", "paused", "taken_over")
_STATUSES = (*_OPEN, "succeeded", "failed", "stopped")
# 1 and 2 are taken: the command failed, or was misused.
_EXIT = dict(zip(ENDINGS, (0, 3, 4), strict=True))
_BOOKKEEPING = ("run.acknowledged", "run.watched", "message.acknowledged", "action.claimed")
_WAITS = ("confirm", "approve")

_agent = click.option("--agent", metavar="AGENT", help="Only this agent's runs.")


@click.group()
def runs() -> None:
    """See what agents are doing.

    These commands use the hub at WISHUB_URL, with the key in WISHUB_KEY.
    """


@runs.command("list", cls=JsonCommand)
@click.option("--status", type=click.Choice(_STATUSES))
@_agent
@click.option(
    "--limit", type=click.IntRange(0), default=20, show_default=True, metavar="N", help="0 for all."
)
def list_(status: str | None, agent: str | None, limit: int, as_json: bool) -> None:
    """List runs, newest first."""
    found = Rest().first("/runs", limit, status=status, agent_id=agent)
    if as_json:
        emit(found)
    elif not found["items"]:
        say("No runs.")
    else:
        table([["ID", "STATUS", "AGENT", "STARTED", "TITLE"], *map(_row, found["items"])])
        if found["has_more"]:
            say("There are older runs; --limit 0 lists them all.", err=True)


@runs.command(cls=JsonCommand)
@click.argument("prefix", metavar="[RUN]", required=False)
@_agent
def watch(prefix: str | None, agent: str | None, as_json: bool) -> None:
    """Print a run's events until it ends.

    RUN is a run's id, or the start of it. Without it, this watches the newest open run, or else
    waits for the next one.

    Exits with 0 if the run succeeded, 3 if it failed and 4 if it was stopped.
    """
    if prefix is not None and agent is not None:
        raise misuse("Give either a run or --agent.")
    hub = Rest()
    run = _current(hub, agent) if prefix is None else hub.find("run", prefix, likely="running")
    if not as_json:
        say(f"Watching {run['run_id'][:SHORT_ID]} of {run['agent_id']}: {run['url']}", err=True)
    status = 0
    for event in follow(hub, run["run_id"]):
        status = _EXIT.get(event["kind"], status)
        if as_json:
            emit(event)
        elif event["kind"] not in _BOOKKEEPING:
            when = local(event["created_at"], "%H:%M:%S")
            say(f"{when}  {event['kind']:17} {_words(event)}".rstrip())
    raise SystemExit(status)


def _current(hub: Rest, agent: str | None) -> Json:
    def newest(status: str | None = None) -> list[Json]:
        items: list[Json] = hub.get("/runs", status=status, agent_id=agent, limit=1)["items"]
        return items

    if agent is not None:
        hub.get(f"/agents/{quote(agent, safe='')}")  # A misspelt name would wait for ever.
    # Read first, so that a run that starts and ends between two looks is not missed.
    known = {run["run_id"] for run in newest()}
    found = [run for status in _OPEN for run in newest(status)]
    if not found:
        say("No run is open. Waiting for the next one.", err=True)
    while not found:
        time.sleep(PAUSE_SECONDS)
        found = [run for run in patiently(newest) if run["run_id"] not in known]
    return max(found, key=lambda run: run["created_at"])


def _row(run: Json) -> list[str]:
    started = local(run["created_at"])
    return [run["run_id"][:SHORT_ID], run["status"], run["agent_id"], started, run["title"]]


def _words(event: Json) -> str:
    kind, data = event["kind"], event["data"]
    if kind == "usage":
        model = f" ({data['model']})" if data.get("model") else ""
        return f"{data['input_tokens']} tokens in, {data['output_tokens']} out{model}"
    if "." not in kind:
        progress = None if event["progress"] is None else f"{event['progress']:.0%}"
        parts = [progress, event["text"], None if data is None else cut(compact(data), 300)]
    elif kind.startswith("action."):
        waits = data.get("verdict", {}).get("outcome") in _WAITS and data["status"] == "pending"
        parts = [
            data["tool"],
            cut(compact(data["arguments"]), 300) if "arguments" in data else None,
            f"(risk {data['risk']}, waits for a person)" if waits else None,
            f"by {event['actor']}" if kind in ("action.approved", "action.rejected") else None,
            f"- {why}" if (why := data.get("error") or data.get("comment")) else None,
        ]
    else:
        said = event["text"] or data.get("reason") or data.get("title")
        parts = [f"{event['actor']}: {said}" if said else f"by {event['actor']}"]
    return " ".join(filter(None, parts))
