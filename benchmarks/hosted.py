"""The hosted agent on a real model, through a real hub, on tasks whose answers can be checked.

Set WISHUB_LLM_URL, WISHUB_LLM_MODEL and perhaps WISHUB_LLM_KEY, or give a GGUF file to serve with
llama.cpp. No answer can be guessed: each is in a skill, a unit's output or an MCP server.
"""

import argparse
import json
import os
import re
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import local_model
from benchmarks.hub import Hub, running

_SKILLS = {
    "release-process": (
        "When and how the team releases software.",
        "Releases go out on Thursdays. The release branch is always called `lantern`.",
    ),
    "expense-policy": (
        "Limits on travel expenses: hotels, meals and taxis.",
        "A hotel may cost up to 173 euros a night. Meals may cost up to 41 euros a day.",
    ),
    "incident-severity": (
        "How to name the severity of an incident from the number of customers affected.",
        "Under 50 customers: severity Pebble.\n50 to 499 customers: severity Boulder.\n"
        "500 customers or more: severity Avalanche.",
    ),
}
_UNIT = {
    "name": "shipping-price",
    "layer_1": {
        "code": {
            "language": "python",
            "content": "def run(inputs):\n    return {'price_in_euros': 319 + 47 * inputs['kg']}\n",
        },
        "agent_api": {
            "input_schema": {
                "type": "object",
                "properties": {"kg": {"type": "number"}},
                "required": ["kg"],
            }
        },
    },
    "layer_2": {"metadata": {}, "schema": {}},
    "layer_3": {
        "title": "Shipping price",
        "description": "Works out the price of shipping a crate from its weight.",
    },
}


@dataclass(frozen=True)
class Case:
    name: str
    prompt: str
    # Looked for in the answer or, for a write, in what the MCP server stored.
    expected: str
    needs: str
    risk: dict[str, int] = field(default_factory=dict)

    def is_answered_by(self, answer: str) -> bool:
        """The first figure or name counts, so that "214 (173 + 41)" does not pass for 173."""
        kind = r"\d+" if self.expected.isdigit() else "lantern|pebble|boulder|avalanche"
        said = re.findall(kind, answer.lower().replace(",", ""))
        return next((each for each in said if each not in self.prompt), "") == self.expected


_CASES = [
    Case("skill: a name", "What is our release branch called?", "lantern", "load_skill"),
    Case("skill: a limit", "What is our limit for one hotel night?", "173", "load_skill"),
    Case(
        "skill: a rule to apply",
        "An incident affects 120 customers. What do we call its severity?",
        "boulder",
        "load_skill",
    ),
    Case("unit", "What is our price for shipping a crate of 12 kg?", "883", "execute_unit"),
    Case("MCP read", "How many hinges are in stock?", "6214", "store__count_stock"),
    Case("MCP write", "Order 30 bolts.", "30 bolt", "store__place_order"),
    Case(
        "skill, medium band",
        "What is our limit for meals on one day?",
        "41",
        "load_skill",
        {"scope": 1, "dependencies": 1, "clarity": 1},
    ),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gguf", type=Path, help="Serve this model with llama-server.")
    parser.add_argument("--llama-server", default="llama-server")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--only", default="", help="Run the tasks whose name matches this.")
    parser.add_argument("--verbose", action="store_true", help="Print each call and answer.")
    parser.add_argument("--production", action="store_true")
    parser.add_argument("--store", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.store:
        _serve_store(options.store)
        return
    with ExitStack() as stack:
        model = {name: value for name, value in os.environ.items() if "WISHUB_LLM_" in name}
        if options.gguf:
            model |= stack.enter_context(local_model.served(options.gguf, options.llama_server))
        if "WISHUB_LLM_URL" not in model:
            parser.error("Give --gguf, or set WISHUB_LLM_URL and WISHUB_LLM_MODEL.")
        hub = stack.enter_context(running(production=options.production))
        _restart(hub, model | {"WISHUB_HOSTED_STEPS": "6"})
        _furnish(hub)
        cases = [case for case in _CASES if re.search(options.only, case.name)] * options.rounds
        print("| Task | Right | Status | Calls | Tokens in, out | Seconds |\n" + "|---" * 6 + "|")
        right = sum(_try(hub, case, options.verbose) for case in cases)
        print(f"\n{right} of {len(cases)} right with {model['WISHUB_LLM_MODEL']}.")


def _restart(hub: Hub, environment: dict[str, str]) -> None:
    for process in hub.processes:
        process.kill()
        process.wait()
    hub.env |= environment
    if hub.postgres:
        hub.processes.append(hub._spawn("worker"))
    hub.start()


def _furnish(hub: Hub) -> None:
    for name, (description, body) in _SKILLS.items():
        words = {"title": name, "description": description, "explanation": body}
        layers = {"layer_1": {}, "layer_2": {"metadata": {}, "schema": {}}, "layer_3": words}
        hub.post("/wisunits", name=name, skill={}, **layers)
    hub.post("/wisunits", **_UNIT)
    command = [sys.executable, "-m", "benchmarks.hosted", "--store", str(hub.folder / "orders")]
    store = {"command": command, "env": {"PYTHONPATH": str(Path(__file__).parent.parent)}}
    hub.http.put("/mcp-servers/store", json=store).raise_for_status()
    while (server := hub.get("/mcp-servers")["items"][0])["status"] == "pending":
        time.sleep(0.2)
    if server["error"]:
        raise SystemExit(server["error"])
    hub.post(f"/agents/{hub.get('/hosted-agent')['agent_id']}/tools/verify")


def _try(hub: Hub, case: Case, verbose: bool) -> bool:
    orders, started = hub.folder / "orders", time.monotonic()
    orders.write_text("")
    terms = {"task_data": {"prompt": case.prompt}, "risk": case.risk}
    task = hub.post("/tasks", agent_type="hosted", **terms)
    asked = []
    while task["status"] not in ("completed", "failed", "cancelled"):
        time.sleep(1)
        asked += [
            _answer(hub, request) for request in hub.get("/approvals?status=pending")["items"]
        ]
        task = hub.get(f"/tasks/{task['task_id']}")
    run = hub.get(f"/runs/{task['run_id']}")
    actions = hub.get(f"/runs/{task['run_id']}/actions?limit=100")["items"]
    actions.sort(key=lambda action: action["created_at"])
    answer, written = (task["result"] or {}).get("answer", ""), orders.read_text().splitlines()
    is_write = case.needs == "store__place_order"
    is_right = (
        any(action["tool"] == case.needs and action["status"] == "succeeded" for action in actions)
        and task["status"] == "completed"
        and written == ([case.expected] if is_write else [])
        and (is_write or case.is_answered_by(answer))
    )
    calls = [
        a["tool"] + ("" if a["status"] == "succeeded" else f" ({a['status']})") for a in actions
    ]
    status = task["status"] + (f", asked: {', '.join(asked)}" if asked else "")
    tokens = f"{run['input_tokens']}, {run['output_tokens']}"
    cells = [case.name, "yes" if is_right else "no", status, ", ".join(calls) or "none", tokens]
    print(f"| {' | '.join(cells)} | {time.monotonic() - started:.0f} |", flush=True)
    if verbose:
        for action in actions:
            print(f"    {action['tool']} {json.dumps(action['arguments'])} {action['error']}")
        print(f"    -> {answer or task['error']}", flush=True)
    return is_right


def _answer(hub: Hub, request: dict[str, Any]) -> str:
    """As a person who allows everything and gives nothing away."""
    words = {"comment": "I do not know. Use your tools."} if request["kind"] == "question" else {}
    path = f"/approvals/{request['approval_id']}/decision"
    hub.post(path, decision="approve", revision=request["revision"], **words)
    return str(request["kind"])


def _serve_store(orders: Path) -> None:
    from mcp.server import MCPServer
    from mcp.types import ToolAnnotations

    server = MCPServer("store")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    def count_stock(item: str) -> str:
        """How many of an item are in stock."""
        stock = {"hinge": 6214, "bolt": 12}.get(item.lower().removesuffix("s"), 0)
        return f"{stock} in stock."

    @server.tool(annotations=ToolAnnotations(destructive_hint=False, open_world_hint=False))
    def place_order(item: str, quantity: int) -> str:
        """Order more of an item."""
        with orders.open("a") as file:
            file.write(f"{quantity} {item.lower().removesuffix('s')}\n")
        return "The order has been placed."

    server.run()


if __name__ == "__main__":
    main()
