"""Bubblewrap: full Python and other programs, in Linux namespaces that hold nothing of the hub."""

import json
import math
import os
import platform
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from apps.sandbox import seccomp
from apps.sandbox.egress import Egress
from apps.sandbox.jobs import BUBBLEWRAP, Deadline, Job, Limits, NoSandbox, Outcome, cut
from apps.sandbox.recording import Outside, Recorder
from apps.sandbox.watching import Watch

_PROGRAMS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share")
_SETTINGS = ("alternatives", "ld.so.cache", "ssl/certs", "pki/tls/certs", "pki/ca-trust", "fonts")
# By convention no account has one of these ids.
_SPARE_USERS = range(60578, 61184)

_problems: dict["Bubblewrap", str] = {}


@dataclass(frozen=True)
class Bubblewrap:
    # The program, or "off".
    program: str = "bwrap"
    # Folders to cover, should they lie inside one that the sandbox sees.
    hidden: tuple[Path, ...] = ()

    def problem(self) -> str:
        """Why it cannot be used, and what to do about that. Found by trying it, once."""
        if self not in _problems:
            _problems[self] = self._probe()
        return _problems[self]

    def run(self, job: Job, outside: Outside, deadline: Deadline) -> Outcome:
        files = job.files()
        given = {"code": job.code, "inputs": job.inputs, "seed": outside.seed}
        given |= {"script": job.script, "args": list(job.args), "stdin": job.stdin}
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wishub-")))
            _write(folder / "unit", files)
            channel, theirs = map(stack.enter_context, socket.socketpair())
            with theirs, tempfile.TemporaryFile(buffering=0) as rules:
                rules.write(seccomp.program(platform.machine()))
                rules.seek(0)
                # Each file takes whole pages.
                room = job.limits.disk + sum(len(data) + 4096 for data, _mode in files.values())
                command = [shutil.which(self.program) or self.program, *_isolation()]
                command += ["--seccomp", str(rules.fileno())]
                command += self._mounts(folder / "unit", room, job.limits)
                command += [str(_python()), "-s", "/launcher.py", str(theirs.fileno())]
                process = subprocess.Popen(
                    [*command, json.dumps(_resource_limits(job.limits))],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE if job.script else subprocess.STDOUT,
                    pass_fds=[theirs.fileno(), rules.fileno()],
                    env=_environment(),
                    start_new_session=True,
                )
            stack.enter_context(process)
            stack.callback(_end, process)
            watch = Watch(process, channel, job.limits, deadline)
            watch.follow(json.dumps(given).encode() + b"\n", outside)
        return _outcome(job, watch, process.returncode)

    def _probe(self) -> str:
        if self.program == "off":
            return "Bubblewrap is switched off by WISHUB_BUBBLEWRAP."
        if sys.platform != "linux" or platform.machine() not in seccomp.MACHINES:
            return "Bubblewrap needs Linux on x86_64 or aarch64."
        if not shutil.which(self.program):
            return "Install bubblewrap (apt install bubblewrap) and restart the hub."
        try:
            job = Job(code="def run(inputs): return 1")
            cause = self.run(job, Recorder(Egress()), Deadline(job.limits.seconds)).error
        except (OSError, NoSandbox) as error:
            cause = str(error)
        advice = "Allow it to create namespaces and restart the hub."
        return cause and f"Bubblewrap does not work here ({cause}). {advice}"

    def _mounts(self, unit: Path, room: int, limits: Limits) -> list[str]:
        roots = ["/", "/usr", "/usr/local", sys.base_prefix]
        paths = [Path(root, name) for root in roots for name in _PROGRAMS]
        paths += [_python(), *(Path("/etc", name) for name in _SETTINGS)]
        shown: list[Path] = []
        options = ["--proc", "/proc", "--dev", "/dev"]
        for place, size in ("/tmp", limits.disk), ("/dev/shm", limits.disk), ("/work", room):
            options += ["--perms", "1777", "--size", str(size), "--tmpfs", place]
        for path in filter(Path.exists, paths):
            if not any(map(path.is_relative_to, shown)):
                shown.append(path)
                # Left to itself, bubblewrap makes them for their owner alone.
                options += [o for p in path.parents[-2::-1] for o in ("--dir", str(p))]
                options += ["--ro-bind", str(path), str(path)]
        for secret in filter(Path.is_dir, map(Path.resolve, self.hidden)):
            for path in shown:
                if secret.is_relative_to(path.resolve()):
                    cover = str(path / secret.relative_to(path.resolve()))
                    options += ["--tmpfs", cover, "--remount-ro", cover]
        options += ["--ro-bind", str(unit), "/unit"]
        options += ["--ro-bind", str(Path(__file__).with_name("launcher.py")), "/launcher.py"]
        return [*options, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/work"]


def _isolation() -> list[str]:
    options = [f"--unshare-{kind}" for kind in ("ipc", "pid", "net", "uts", "cgroup-try")]
    options += ["--die-with-parent", "--new-session", "--hostname", "sandbox", "--cap-drop", "ALL"]
    if os.geteuid():
        return [*options, "--unshare-user"]
    # In a user namespace root would still own /dev/null and be exempt from the process limit.
    # So the launcher becomes another user, and loses these two capabilities in doing so.
    return [*options, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]


def _resource_limits(limits: Limits) -> dict[str, int]:
    return {
        "user": 0 if os.geteuid() else secrets.choice(_SPARE_USERS),
        "RLIMIT_CPU": math.ceil(limits.seconds) + 1,
        # Not the address space, of which Node reserves gigabytes that it never uses.
        "RLIMIT_DATA": limits.memory,
        "RLIMIT_FSIZE": limits.disk,
        "RLIMIT_NPROC": limits.processes,
        "RLIMIT_NOFILE": 256,
        "RLIMIT_CORE": 0,
    }


def _python() -> Path:
    """The interpreter that the hub's environment was made from, without the hub's packages."""
    return Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}")


def _environment() -> dict[str, str]:
    return {
        "PATH": f"{_python().parent}:/usr/local/bin:/usr/bin:/bin",
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",
        "NODE_USE_ENV_PROXY": "1",
    }


def _write(folder: Path, files: Mapping[str, tuple[bytes, bool]]) -> None:
    """Readable by any user, inside a folder that only the hub can enter."""
    folder.mkdir()
    for name, (data, is_executable) in files.items():
        if not (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            raise ValueError(f"{name} is outside the unit.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755 if is_executable else 0o644)
    for each, _folders, _files in os.walk(folder):
        os.chmod(each, 0o755)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """The namespace's first process dies with bubblewrap, and all the others with that."""
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _outcome(job: Job, watch: Watch, status: int) -> Outcome:
    stdout, stderr, report = (
        data.decode(errors="replace") for data in (watch.stdout, watch.stderr, watch.report)
    )
    # The launcher's report starts with a letter: Result, Error, Memory or No such program.
    kind, text, logs = report[:1], report[1:], cut(stderr if job.script else stdout)
    limit = watch.limit
    if kind == "M" or (status and logs.rstrip().endswith("\nMemoryError")):
        limit = limit or "memory"
    elif status == 128 + signal.SIGXCPU:
        limit = limit or "time"
    if limit:
        return Outcome(BUBBLEWRAP, error=job.limits.passed(limit), limit=limit, logs=logs)
    if not watch.has_started:
        raise NoSandbox(f"Bubblewrap could not start: {logs.strip()[-300:]}")
    if kind == "N" and job.script:
        raise NoSandbox(f"The script needs {text}. Install it under /usr on the hub's machine.")
    if kind == "E":
        return Outcome(BUBBLEWRAP, error=text[:2000] or "The code failed.", logs=logs)
    if job.script:
        result = json.dumps({"exit_code": status, "stdout": stdout})
        error = f"The script ended with exit status {status}." if status else ""
        return Outcome(BUBBLEWRAP, result, error, logs=logs)
    if kind == "R":
        return Outcome(BUBBLEWRAP, text, logs=logs)
    error = f"The interpreter ended with exit status {status} before run() returned."
    return Outcome(BUBBLEWRAP, error=error, logs=logs)
