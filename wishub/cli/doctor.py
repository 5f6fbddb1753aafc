"""``wishub doctor``."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import click

from wishub.cli._output import Failure, Json, JsonCommand, cut, emit, say
from wishub.cli._rest import Rest

if TYPE_CHECKING:
    from wishub.cli._drill import Attempt

_SECONDS = 10
_HINTS = {
    "address": "Set WISHUB_URL to the address at which you open the dashboard, and check that "
    "`wishub serve` is running.",
    "key": "Set WISHUB_KEY to a key of this hub. An operator can issue one on the agent's page.",
    "socket": "Let WebSocket upgrades to /ws/v1 through your reverse proxy. Until then agents use "
    "REST, which is slower.",
    "no_hub": "Do not rely on this client. Reinstall wishub, and report it if this stays.",
    "wrong_key": "Check that nothing between here and the hub adds a key or answers in its place.",
}


@click.command(cls=JsonCommand)
def doctor(as_json: bool) -> None:
    """Check WISHUB_URL and WISHUB_KEY. Also check that a client fails closed."""
    exam = _Exam(as_json)
    reached = exam.check("address", exam.address)
    known = exam.check("key", exam.key, possible=reached)
    exam.check("socket", exam.socket, possible=known)
    exam.check("no_hub", exam.no_hub)
    exam.check("wrong_key", exam.wrong_key, possible=reached)
    ok = all(check["status"] == "passed" for check in exam.checks)
    if as_json:
        emit({"ok": ok, "checks": exam.checks, "identity": exam.identity})
    raise SystemExit(0 if ok else 1)


class _Exam:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self.checks: list[Json] = []
        self.identity: Json | None = None
        self._hint: str | None = None

    @cached_property
    def _hub(self) -> Rest:
        return Rest(seconds=_SECONDS)

    def check(self, name: str, test: Callable[[], str], *, possible: bool = True) -> bool:
        status, message, self._hint = "skipped", "An earlier check failed.", None
        if possible:
            try:
                status, message = "passed", test()
            except Failure as failure:
                status, message, self._hint = "failed", failure.message, _HINTS[name]
        self.checks.append({"name": name, "status": status, "message": message, "hint": self._hint})
        if not self._as_json:
            say(f"{status:8} {name:10} {message}")
            if self._hint:
                say(f"{'':19} {self._hint}")
        return status == "passed"

    def address(self) -> str:
        health = self._hub.get("/health")
        if "version" not in health:
            raise Failure("not_a_hub", f"{self._hub.url} did not answer like a hub.")
        return f"WisHub {health['version']} answers at {self._hub.url}."

    def key(self) -> str:
        self.identity = me = self._hub.get("/me")
        if me["type"] != "agent":
            return f"It belongs to the person {me['name']}, with roles {', '.join(me['roles'])}."
        agent = self._hub.get(f"/agents/{me['name']}")
        tools = self._hub.items(f"/agents/{me['name']}/tools")
        unverified = [tool["name"] for tool in tools if not tool["verified"]]
        me |= {name: agent[name] for name in ("level", "observe", "workspaces")}
        me["unverified_tools"] = unverified
        if unverified:
            self._hint = "Unverified tools count as dangerous. Verify them on the agent's page."
        level = agent["level"] + (", only observed" if agent["observe"] else "")
        return (
            f"It belongs to the agent {me['name']}. Level: {level}. "
            f"Workspaces: {', '.join(agent['workspaces']) or 'none'}. "
            f"Unverified tools: {cut(', '.join(unverified), 200) or 'none'}."
        )

    def socket(self) -> str:
        with self._hub.socket("ping", {}):
            return "The websocket answers."

    def no_hub(self) -> str:
        from wishub.cli import _drill

        with _drill.not_a_hub() as url:
            return _judge(_drill.attempt(url), "With no hub behind its address", "")

    def wrong_key(self) -> str:
        from wishub.cli import _drill

        # Asked first: if the key were accepted, the call would leave requests in the inbox.
        try:
            me = Rest(key=_drill.WRONG_KEY, seconds=_SECONDS).get("/me")
        except Failure as failure:
            if failure.code != "not_authenticated":
                raise
            return _judge(_drill.attempt(self._hub.url), "With a wrong key", failure.code)
        raise Failure("fails_open", f"A wrong key was accepted as that of {me.get('name')}.")


def _judge(attempt: "Attempt", situation: str, code: str) -> str:
    if attempt.ran:
        raise Failure("fails_open", f"{situation}, a gated function ran.")
    if attempt.refusal is None or attempt.refusal.code != code:
        why = attempt.refusal or "It gave no answer."
        raise Failure("unproven", f"{situation}, the client did not refuse as it should. {why}")
    return f"{situation}, a gated function did not run."
