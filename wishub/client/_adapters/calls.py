"""One call of a framework's tool: ask, run, report, and tell the model what people said."""

import contextlib
import json
from collections.abc import Awaitable, Callable
from typing import Any

from .._caller import Caller
from .._core import Core
from .._errors import AlreadyStarted, BadKey, HubError, HubUnreachable, Refused, RunEnded
from .._records import Json, Message
from .._run import notes_of_call
from .invocation import Invocation
from .tools import BadArguments, FrameworkTool, NotRun, Outcome, Replayed

# Gets a person's edit, or None to run the call as the model made it.
Execute = Callable[[Json | None], Awaitable[Outcome]]

FATAL = (RunEnded, HubUnreachable, BadKey)
# These are about one call, which the model can make differently.
_BAD_CALL = ("invalid", "invalid_request", "too_large")


class Call:
    def __init__(
        self,
        invocation: Invocation,
        caller: Caller,
        tool: FrameworkTool,
        signals: tuple[type[BaseException], ...] = (),
    ) -> None:
        """``signals`` are the exceptions with which a tool steers its framework: no failures."""
        self._invocation, self._caller, self._tool = invocation, caller, tool
        self._run, self._signals = invocation.run, signals
        self._messages: list[Message] = []

    async def make(self, arguments: Json, execute: Execute, *, to_model: bool) -> tuple[Any, str]:
        """Returns the tool's value and the notes to add to it, or raises ``NotRun``.

        Raises ``Replayed`` where the value is an earlier attempt's, and so not the framework's own.
        Where the result does not go ``to_model``, the notes wait for one that does.
        """
        token = notes_of_call.set(self._messages)
        try:
            with self._invocation.active():
                value = await self._make(arguments, execute)
            return value, self._take_notes() if to_model else ""
        except NotRun as reason:
            notes = self._take_notes() if to_model else ""
            text = f"WisHub: this call has not run. {reason}\n{notes}".rstrip()
            raise NotRun(text) from reason.__cause__
        except Replayed as replayed:
            if to_model:
                replayed.output = f"{_as_text(replayed.output)}\n{self._take_notes()}".rstrip()
            raise
        except FATAL as error:
            self._invocation.abort(error)
            raise
        finally:
            notes_of_call.reset(token)
            for message in self._messages:
                self._run.tell(message)

    async def _make(self, arguments: Json, execute: Execute) -> Any:
        invocation, caller = self._invocation, self._caller
        invocation.check()
        await invocation.narration.catch_up(caller)
        if decorator := invocation.add(self._tool):
            return await self._leave_to(decorator, execute)
        try:
            _, action = await invocation.core.propose(
                caller, self._run, self._tool.name, arguments, {}
            )
        except HubError as error:
            if _spares_the_run(error):
                raise NotRun(error) from error
            invocation.abort(error)
            raise
        if not action.execute:
            raise Replayed(action.output)
        try:
            outcome = await execute(action.arguments if action.edited else None)
        except BadArguments as error:
            await self._run.report(caller, action, error=f"The edit was refused: {error}")
            raise NotRun(self._why_edit_failed(error)) from None
        except self._signals as signal:
            await self._run.report(caller, action, f"Left by {type(signal).__name__}.")
            raise
        except BaseException as error:
            await self._run.report_raised(caller, action, error)
            raise
        await self._run.report(caller, action, **outcome.report)
        return outcome.value

    async def _leave_to(self, decorator: Core, execute: Execute) -> Any:
        same = decorator.link.is_same_agent(self._invocation.core.link)
        try:
            with decorator.within(self._run) if same else contextlib.nullcontext():
                return (await execute(None)).value
        except HubError as error:
            if _spares_the_run(error):
                raise NotRun(error) from error
            raise

    def _why_edit_failed(self, error: BadArguments) -> str:
        # The usual note would say that the call ran.
        edit = next(each for each in reversed(self._messages) if each.kind == "edit")
        self._messages.remove(edit)
        arguments = json.dumps(edit.data["arguments"], ensure_ascii=False)
        said = f" They said: {edit.text}" if edit.text else ""
        who = edit.author or "A person"
        return f"{who} edited its arguments to {arguments}, which the tool refused: {error}{said}"

    def _take_notes(self) -> str:
        messages = [*self._messages, *self._run.take_messages()]
        self._messages.clear()
        return "\n".join(f"WisHub: {message}" for message in messages)


def _as_text(output: Any) -> str:
    said = "WisHub: an earlier attempt at this task made this call, so it was not repeated."
    if output is None:
        return f"{said} It left no result."
    return (
        f"{output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)}\n{said}"
    )


def _spares_the_run(error: HubError) -> bool:
    return isinstance(error, Refused | AlreadyStarted) or error.code in _BAD_CALL
