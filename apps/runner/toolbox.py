"""The tools of one turn, each call of which goes through the gate."""

import secrets
import time
from dataclasses import dataclass
from typing import Any

from apps.agents import selectors as agents
from apps.agents.models import Tool
from apps.inference import chat
from apps.runner import built_in, servers
from apps.runner.connections import Connection
from apps.runner.hosting import CALLER, ID
from apps.runner.models import McpServer
from apps.runner.outcomes import CutOff, Unreachable
from apps.runner.turns import Turn, Wait
from apps.runs import selectors as runs
from apps.runs.models import UNCLAIMED, Action, ActionStatus
from apps.runs.services import gate, results

ASK = chat.Tool(
    "ask_person",
    "Ask a person, and wait for the answer. Only for what no other tool can tell you.",
    {
        "type": "object",
        "properties": {"question": {"type": "string"}},
        "required": ["question"],
        "additionalProperties": False,
    },
)


@dataclass(frozen=True)
class Made:
    action: Action
    # Only of a call that ran just now, which also has its output uncut.
    seconds: float | None = None
    output: Any = None


def offered() -> list[chat.Tool]:
    known = {tool.name: tool for tool in Tool.objects.filter(agent=ID)}
    names = [built_in.SEARCH, built_in.LOAD, built_in.RUN]
    names += [name for server in McpServer.objects.all() for name in server.tools]
    tools = [known[name] for name in names if name in known]
    return [*(chat.Tool(t.name, t.description, t.input_schema) for t in tools), ASK]


class Toolbox:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._connections: dict[str, Connection] = {}

    def call(self, key: str, tool: str, arguments: dict[str, Any], why: str = "") -> Made:
        """Make the call, or learn what became of it. Raises `Wait`, `Unreachable` and `CutOff`."""
        run, claim = self._turn.run, secrets.token_hex(16)
        declared: dict[str, Any] = {"rationale": why}
        if tool not in built_in.NAMES and runs.action_by_key(run, key) is None:
            declared["resolved_paths"] = self._connection(tool).resolved_paths(arguments)
        action, is_mine = gate.propose(
            actor=CALLER,
            run_id=run.pk,
            key=key,
            claim=claim,
            tool=tool,
            arguments=arguments,
            lease=self._turn.lease,
            **declared,
        )
        if is_mine:
            return self._execute(action)
        if action.status == ActionStatus.EXECUTING:
            raise CutOff(f"A call of {tool} was cut off.")
        # The gate has asked a person what became of an unknown one.
        if action.status in UNCLAIMED or (
            action.status == ActionStatus.UNKNOWN and self._turn.lease
        ):
            raise Wait
        return Made(action)

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _execute(self, action: Action) -> Made:
        tool, arguments = action.tool, action.whole_arguments()
        connection = None if tool in built_in.NAMES else self._still_as_judged(action)
        started = time.monotonic()
        if connection:
            try:
                outcome = connection.call(connection.server.tools[tool], arguments)
            except CutOff:
                self._connections.pop(connection.server.pk).close()
                raise
        else:
            outcome = built_in.call(CALLER, action.run_id, tool, arguments)
        seconds = round(time.monotonic() - started, 3)
        reported = results.report(
            actor=CALLER,
            action_id=action.pk,
            claim=action.claim,
            ok=not outcome.error,
            **vars(outcome),
        )
        return Made(reported, seconds, outcome.output)

    def _still_as_judged(self, action: Action) -> Connection:
        """A server may have changed its tool while a person was deciding."""
        try:
            connection, tool = self._connection(action.tool), agents.tool(ID, action.tool)
            if tool is None or tool.fingerprint != action.fingerprint:
                raise Unreachable("The tool has changed since the call was allowed. Call it again.")
        except Unreachable:
            gate.withdraw(actor=CALLER, action_id=action.pk, claim=action.claim)
            raise
        return connection

    def _connection(self, tool: str) -> Connection:
        name = tool.partition("__")[0]
        server = McpServer.objects.filter(pk=name).first()
        kept = self._connections.get(name)
        if kept and (server is None or server.unseal() != kept.server.unseal()):
            self._connections.pop(name).close()
        if server and name not in self._connections:
            self._connections[name] = servers.connect(server)
        if name not in self._connections or tool not in self._connections[name].server.tools:
            raise Unreachable(f"There is no longer a tool called {tool}.")
        return self._connections[name]
