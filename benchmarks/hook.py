"""What the Claude Code hook costs for each event, over a bare start of Python.

python -m benchmarks.hook [--production]
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.hub import Hub, running

BARE = "python -c pass"
WARM_UP = 5


def install(hub: Hub) -> dict[str, str]:
    """The shell command for each event, as Claude Code would find it."""
    fields = {"agent_id": "bench", "agent_name": "Bench", "agent_type": "bench"}
    key = hub.post("/agents/register", level="confirm", workspaces=[str(hub.folder)], **fields)
    settings = hub.folder / "settings.json"
    wishub = Path(sys.executable).with_name("wishub")
    own = {"WISHUB_URL": hub.url, "WISHUB_KEY": key["key"], "XDG_CONFIG_HOME": str(hub.folder)}
    command = [str(wishub), "hook", "install", "claude-code", "--settings", str(settings)]
    subprocess.run(command, env=os.environ | own, check=True, stdout=subprocess.DEVNULL)
    hub.post("/agents/bench/tools/verify")
    hooks = json.loads(settings.read_text())["hooks"]
    return {event: groups[0]["hooks"][0]["command"] for event, groups in hooks.items()}


def timed(command: str, event: dict[str, Any]) -> float:
    content = json.dumps(event).encode()
    started = time.perf_counter()
    done = subprocess.run(command, shell=True, input=content, capture_output=True)
    seconds = time.perf_counter() - started
    if done.returncode or done.stderr or done.stdout.strip() not in (b"", b"{}"):
        raise SystemExit(f"The call did not simply run: {(done.stderr or done.stdout).decode()}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--production", action="store_true", help="on PostgreSQL and Redis")
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()

    samples: dict[str, list[float]] = {BARE: [], "PreToolUse": [], "PostToolUse": []}
    with running(production=options.production) as hub:
        commands = install(hub) | {BARE: f"{shlex.quote(sys.executable)} -c pass"}
        for number in range(WARM_UP + max(2, options.count)):
            call = {
                "session_id": "bench",
                "cwd": str(hub.folder),
                "tool_name": "Read",
                "tool_input": {"file_path": str(hub.folder / f"module_{number}.py")},
                "tool_use_id": f"toolu_{number}",
            }
            result = {"tool_response": {"file": {"content": "total += price * count\n" * 100}}}
            for name, seconds in samples.items():
                event = call | {"hook_event_name": name} | (result if "Post" in name else {})
                seconds.append(timed(commands[name], event))

    bare = statistics.median(samples[BARE][WARM_UP:])
    print(f"{'':18}{'p50 ms':>8}{'p99 ms':>8}{'p50 over bare':>15}")
    for name, seconds in samples.items():
        p50 = statistics.median(seconds[WARM_UP:])
        p99 = statistics.quantiles(seconds[WARM_UP:], n=100, method="inclusive")[98]
        print(f"{name:18}{p50 * 1000:8.1f}{p99 * 1000:8.1f}{(p50 - bare) * 1000:15.1f}")
    both = sum(statistics.median(samples[name][WARM_UP:]) - bare for name in list(samples)[1:])
    print(f"{'A whole call':34}{both * 1000:15.1f}")


if __name__ == "__main__":
    main()
