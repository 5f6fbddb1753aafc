"""The first program inside bubblewrap. It imports the standard library alone.

It takes on the limits, hands the hub the proxy's port and a view of the processes, and only then
reads the job. From there on the hub trusts nothing that it says.
"""

import json
import os
import resource
import socket
import sys
from typing import Any

_INTERPRETERS = {".py": "python3", ".sh": "bash", ".js": "node", ".mjs": "node", ".cjs": "node"}
_PORT = 3128


def main(channel: socket.socket, limits: dict[str, int]) -> None:
    with open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    if user := limits.pop("user"):
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    os.nice(10)
    for name, most in limits.items():
        kind = getattr(resource, name)
        ceiling = resource.getrlimit(kind)[1]
        most = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
        resource.setrlimit(kind, (most, most))
    with socket.create_server(("127.0.0.1", _PORT)) as listener:
        processes = os.open("/proc", os.O_RDONLY)
        socket.send_fds(channel, [b"!"], [listener.fileno(), processes])
        os.close(processes)
    for name in "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY":
        os.environ[name] = f"http://127.0.0.1:{_PORT}"
    with channel.makefile("rb") as lines:
        job = json.loads(lines.readline())
    if os.listdir("/unit"):
        import shutil

        for name in os.listdir("/unit"):
            copy = shutil.copytree if os.path.isdir(f"/unit/{name}") else shutil.copy
            copy(f"/unit/{name}", name)
    channel.set_inheritable(False)
    report = _start_script(job) if job["script"] else _call(job)
    sys.stdout.flush()
    sys.stderr.flush()
    channel.sendall(report.encode(errors="backslashreplace"))
    # Threads that the code left running would hold up an ordinary exit.
    os._exit(0)


def _start_script(job: dict[str, Any]) -> str:
    """It returns only if the script could not be started."""
    import signal

    path = f"/work/{job['script']}"
    with open(path, "rb") as file:
        first = file.readline(200).decode(errors="replace")
    if program := _INTERPRETERS.get(os.path.splitext(path)[1]):
        command = [program]
    elif first.startswith("#!"):
        command = first[2:].strip().split(None, 1)
    else:
        return "E" + "A script ends in .py, .sh or .js, or starts with #!."
    with open("/tmp/.stdin", "w+b") as file:
        os.unlink(file.name)
        file.write(job["stdin"].encode())
        file.seek(0)
        os.dup2(file.fileno(), 0)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvp(command[0], [*command, path, *job["args"]])
    except FileNotFoundError:
        return "N" + command[0]
    except (OSError, IndexError) as error:
        return f"EThe script could not be started: {error}"


def _call(job: dict[str, Any]) -> str:
    import random
    import types

    random.seed(job["seed"])
    sys.path[0] = "/work"
    unit = sys.modules["unit"] = types.ModuleType("unit")
    vars(unit)["fetch"] = fetch
    try:
        exec(compile(job["code"], "unit.py", "exec"), vars(unit))
        result = eval("run", vars(unit))(job["inputs"])
        if isinstance(result, types.CoroutineType):
            import asyncio

            result = asyncio.run(result)
        return "R" + json.dumps(result, allow_nan=False, ensure_ascii=False)
    except MemoryError:
        return "M"
    except BaseException as error:
        import linecache
        import traceback

        linecache.cache["unit.py"] = (0, None, job["code"].splitlines(True), "unit.py")
        frames = error.__traceback__
        traceback.print_exception(type(error), error, frames and frames.tb_next)
        return f"E{type(error).__name__}: {error}"[:2000]


def fetch(url: str, method: str = "GET", headers: Any = None, body: Any = None) -> Any:
    import http.client

    call = {"url": url, "method": method, "headers": headers, "body": body}
    hub = http.client.HTTPConnection("127.0.0.1", _PORT)
    hub.request("POST", "/fetch", json.dumps(call))
    with hub.getresponse() as reply:
        text = reply.read().decode()
    if reply.status == 200:
        return json.loads(text)
    raise {403: PermissionError, 502: OSError}.get(reply.status, ValueError)(text)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), json.loads(sys.argv[2]))
