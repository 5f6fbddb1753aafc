"""Worker processes that come back when they are killed: `crew.py EFFECTS KEY:CONCURRENCY…`.

They are forked from this one, since starting Python afresh would cost more than their tasks do.
"""

import os
import signal
import sys
import traceback
from contextlib import suppress

from wishub.client import Hub, HubUnreachable

TOOL_HINTS = {"destructive": False, "open_world": False}


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def recorder(effects, doomed):
    def record(name: str) -> str:
        """Add a line to the file. Calling it twice adds two."""
        if doomed.get(name) == "before the effect":
            die()
        with open(effects, "a") as file:
            file.write(f"{name}\n")
        if doomed.get(name) == "after the effect":
            die()
        return name

    return record


def definitions():
    hub = Hub()
    hub.tool(recorder("", {}), **TOOL_HINTS)
    return hub.definitions()


def serve(effects, key, concurrency):
    hub, doomed = Hub(key=key), {}
    record = hub.tool(recorder(effects, doomed), **TOOL_HINTS)

    @hub.worker(concurrency=int(concurrency))
    def work(task):
        doomed[task.task_id] = dies = task.attempt == 1 and task.data.get("dies")
        record(task.task_id)
        if dies == "after the report":
            die()
        return task.task_id

    # A worker gives up on a hub that it has never reached, and this one may start during a kill.
    while True:
        with suppress(HubUnreachable):
            hub.announce()
            break
    work.serve()


def fork(effects, worker):
    if pid := os.fork():
        return pid
    try:
        serve(effects, *worker.rsplit(":", 1))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def main(effects, *workers):
    definitions()  # Imports what a tool needs, once for all.
    alive = {fork(effects, worker): worker for worker in workers}
    while True:
        worker = alive.pop(os.wait()[0])
        alive[fork(effects, worker)] = worker


if __name__ == "__main__":
    main(*sys.argv[1:])
