"""The wrapper that stands between a function and its callers."""

import functools
import inspect
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._caller import AWAITING, BLOCKING, Caller, drive
from ._core import Core
from ._records import CallOptions, Json
from ._run import RunState

if TYPE_CHECKING:
    from ._tool import Tool


def gate(
    core: Core, tool: "Tool", run: RunState | None = None, options: CallOptions | None = None
) -> Callable[..., Any]:
    """Wrap a tool. An async function stays async and a sync one stays sync."""

    async def call(caller: Caller, args: tuple[Any, ...], kwargs: Json) -> Any:
        given = tool.bind(args, kwargs)
        declared = tool.declared(given) | (options or {})
        state, action = await core.propose(
            caller, run or core.current_run(), tool.name, tool.to_json(given), declared
        )
        if not action.execute:
            return tool.replay(action.output)
        started = time.monotonic()
        try:
            prepared = tool.prepare(action.arguments, given)
            output = await caller.invoke(prepared)
        except BaseException as error:
            await state.report_raised(caller, action, error)
            raise
        seconds, facts = time.monotonic() - started, tool.facts(prepared, output)
        await state.report_returned(caller, action, output, facts, seconds=seconds)
        return output

    def blocking(*args: Any, **kwargs: Any) -> Any:
        return drive(call(BLOCKING, args, kwargs))

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        return await call(AWAITING, args, kwargs)

    wrapper = awaiting if inspect.iscoroutinefunction(tool.function) else blocking
    functools.update_wrapper(wrapper, tool.function)
    wrapper.__dict__["_wishub_gate"] = core, tool
    return wrapper
