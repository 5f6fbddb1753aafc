"""A worker that counts the words in a text file, and a line that gives it a task.

WISHUB_KEY=...  python examples/worker.py                   # an agent's key; Ctrl-C ends it
WISHUB_KEY=...  python examples/worker.py TYPE README.md    # an operator's key; the agent's type
"""

import sys
from pathlib import Path

from wishub.client import GiveUp, Hub, Task

hub = Hub()


@hub.tool(read_only=True, open_world=False)
def count_words(path: Path) -> int:
    """Count the words in a text file."""
    return len(path.read_text().split())


@hub.worker
def work(task: Task) -> dict[str, int]:
    path = Path(task.data.get("path", ""))
    if not path.is_file():
        raise GiveUp('The task needs {"path": …}, which names a file.')
    task.step(f"Count the words in {path.name}")
    words = count_words(path)
    task.evidence(f"The count was {words}.", action=count_words)
    return {"words": words}


if __name__ == "__main__":
    if len(sys.argv) == 3:
        submitted = hub.submit_task(sys.argv[1], {"path": Path(sys.argv[2]).resolve()})
        ended = hub.wait_for_task(submitted["task_id"])
        print(ended["result"] or ended["error"])
    else:
        work.serve()
