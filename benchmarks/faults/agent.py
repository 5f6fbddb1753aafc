"""An agent that does tasks through the SDK: `python -m benchmarks.faults.agent EFFECTS`."""

import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.faults.waiting import PATIENCE_SECONDS
from wishub.client import Hub, Task

READY = "Taking tasks."


def recorder(effects: Path) -> Callable[[str], str]:
    def record(name: str) -> str:
        """Add a line to the file. Calling it twice adds two."""
        with effects.open("a") as file:
            file.write(f"{name}\n")
        return name

    return record


def tools(hub: Hub, effects: Path) -> tuple[Callable[[str], str], Callable[[str], str]]:
    """The same effect under two names. The gate allows the first, and asks about the second."""
    free = hub.tool(recorder(effects), name="record", destructive=False, open_world=False)
    return free, hub.tool(recorder(effects), name="overwrite", open_world=False)


def main(effects: Path) -> None:
    hub = Hub(retry_seconds=PATIENCE_SECONDS)
    record, _overwrite = tools(hub, effects)

    @hub.worker
    def work(task: Task) -> str:
        record(task.task_id)
        while (hold := task.data.get("while_there_is")) and Path(hold).exists():
            task.sleep(0.1)
        return task.task_id

    hub.announce()
    print(READY)
    work.serve()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
