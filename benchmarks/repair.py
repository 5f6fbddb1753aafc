"""How many flawed units a real model repairs through a real hub, judged on cases the hub never saw.

Set WISHUB_LLM_URL, WISHUB_LLM_MODEL and perhaps WISHUB_LLM_KEY, or give a GGUF file to serve with
llama.cpp.
"""

import argparse
import json
import os
import re
import textwrap
import time
import tomllib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apps import sandbox
from apps.verification.cases import matches
from benchmarks import local_model
from benchmarks.hub import Hub, running

Cases = list[tuple[Any, Any]]

_AGENT = "reporter"
_BUBBLEWRAP = sandbox.Bubblewrap("bwrap", ())


@dataclass(frozen=True)
class Flawed:
    name: str
    flaw: str
    description: str
    code: str
    mended: str
    examples: Cases
    reported: Cases
    unseen: Cases
    comment: str = ""


@dataclass(frozen=True)
class Result:
    before: int
    # None if no candidate reached approval.
    after: int | None
    of: int


def units() -> list[Flawed]:
    listed = tomllib.loads(Path(__file__).with_name("repair_units.toml").read_text())
    cases = ("examples", "reported", "unseen")
    return [
        Flawed(name, **(fields | {key: json.loads(fields[key]) for key in cases}))
        for name, fields in listed.items()
    ]


def passed(code: str, cases: Cases) -> int:
    """In a sandbox of this process, so that the hub learns nothing of them."""
    count = 0
    for inputs, expected in cases:
        job = sandbox.Job(code, inputs, limits=sandbox.Limits(seconds=10))
        outcome = sandbox.run(job, sandbox.Recorder(sandbox.Egress()), _BUBBLEWRAP)
        count += not outcome.error and matches(expected, json.loads(outcome.result))
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gguf", type=Path, help="Serve this model with llama-server.")
    parser.add_argument("--llama-server", default="llama-server")
    parser.add_argument("--tries", type=int, default=3, help="WISHUB_EVOLUTION_TRIES")
    parser.add_argument("--only", default="", help="Run the units whose name matches this.")
    parser.add_argument("--verbose", action="store_true", help="Print each candidate.")
    options = parser.parse_args()
    chosen = [unit for unit in units() if re.search(options.only, unit.name)]
    for unit in chosen:
        _check(unit)
    with ExitStack() as stack:
        model = {name: value for name, value in os.environ.items() if "WISHUB_LLM_" in name}
        if options.gguf:
            model |= stack.enter_context(local_model.served(options.gguf, options.llama_server))
        if "WISHUB_LLM_URL" not in model:
            parser.error("Give --gguf, or set WISHUB_LLM_URL and WISHUB_LLM_MODEL.")
        hub = stack.enter_context(running(production=False))
        hub.server.kill()
        hub.server.wait()
        hub.env |= model | {"WISHUB_EVOLUTION_TRIES": str(options.tries)}
        hub.start()
        hub.post("/agents/register", agent_id=_AGENT, agent_name=_AGENT, agent_type="general")
        print("| Unit | Flaw | Candidates | Unseen cases passed: before | After | Seconds |")
        print("|---" * 6 + "|", flush=True)
        results = [_evolve(hub, unit, options.verbose) for unit in chosen]
    reached = [(each, each.after) for each in results if each.after is not None]
    repaired = sum(after == each.of for each, after in reached)
    worse = sum(after < each.before for each, after in reached)
    print(f"\n{repaired} of {len(results)} repaired by {model['WISHUB_LLM_MODEL']}.")
    print(f"{worse} of the {len(reached)} candidates that reached approval do worse.")


def _check(unit: Flawed) -> None:
    every = unit.examples + unit.reported + unit.unseen
    is_sound = (
        passed(unit.mended, every) == len(every)
        and passed(unit.code, unit.examples) == len(unit.examples)
        and all(passed(unit.code, cases) < len(cases) for cases in (unit.reported, unit.unseen))
        and not any(case in unit.examples + unit.reported for case in unit.unseen)
    )
    if not is_sound:
        raise SystemExit(f"The cases of {unit.name} do not show its flaw, or cannot be met.")


def _evolve(hub: Hub, unit: Flawed, verbose: bool) -> Result:
    unit_id, started = _publish(hub, unit), time.monotonic()
    for case in unit.reported:
        works = bool(passed(unit.code, [case]))
        call = {"call_success": works, "execution_time_ms": 1, "inputs": case[0]}
        call |= {"expected": case[1], "feedback_comment": "" if works else unit.comment}
        hub.post("/evolution/calls", wisdom_core_id=unit_id, agent_id=_AGENT, **call)
    evolution = hub.post("/evolution/trigger", wisdom_core_id=unit_id, trigger_type="manual")
    while _is_busy(evolution):
        path, asked = f"/evolutions/{evolution['evolution_id']}?wait=60", time.monotonic()
        evolution = hub.http.get(path, timeout=90).raise_for_status().json()["data"]
        # The hub holds the reply for as long as it has something left to try.
        if time.monotonic() - asked < 59:
            break
    codes = [
        hub.get(f"/wisunits/{unit_id}?version={each['version_id']}")["layer_1"]["code"]["content"]
        for each in evolution["candidates"]
    ]
    has_reached = evolution["stage"] == "awaiting_approval"
    after = passed(codes[-1], unit.unseen) if has_reached else None
    result = Result(passed(unit.code, unit.unseen), after, len(unit.unseen))
    shown = "none reached approval" if after is None else f"{after} of {result.of}"
    cells = [unit.name, unit.flaw, str(len(codes)), f"{result.before} of {result.of}", shown]
    print(f"| {' | '.join(cells)} | {time.monotonic() - started:.0f} |", flush=True)
    if verbose:
        for code, candidate in zip(codes, evolution["candidates"], strict=True):
            print(textwrap.indent(f"{code}-> {candidate['refusal'] or 'accepted'}", "    "))
        print(f"    {evolution['stage']} {evolution['error']}", flush=True)
    return result


def _is_busy(evolution: dict[str, Any]) -> bool:
    return evolution["stage"] in ("awaiting_candidate", "verifying")


def _publish(hub: Hub, unit: Flawed) -> str:
    examples = [{"input": given, "output": expected} for given, expected in unit.examples]
    made = hub.post(
        "/wisunits",
        layer_1={"code": {"language": "python", "content": unit.code}},
        layer_2={"metadata": {}, "schema": {}},
        layer_3={"title": unit.name, "description": unit.description, "examples": examples},
    )
    return str(made["wisunit_id"])


if __name__ == "__main__":
    main()
