"""The disk that holds the hub's data, and filling it. The machine's own is never filled."""

import errno
import os
import resource
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.faults.processes import Process
from benchmarks.faults.waiting import require

_INSIDE = "FAULTS_HAS_OWN_MOUNTS"
_MOUNT = ["mount", "-t", "tmpfs", "-o", "size=256m,mode=755", "tmpfs"]


def enter_namespace(arguments: list[str]) -> bool:
    """Start this command again with mounts of its own. False where that is not permitted."""
    if os.environ.pop(_INSIDE, ""):
        return True
    as_user = [] if os.getuid() == 0 else ["--map-current-user", "--keep-caps"]
    unshare = ["unshare", *as_user, "--mount"]
    if subprocess.run([*unshare, *_MOUNT, "/tmp"], capture_output=True).returncode == 0:
        command = [*unshare, sys.executable, "-m", "benchmarks.faults", *arguments]
        os.execvpe(command[0], command, os.environ | {_INSIDE: "1"})
    return False


class SmallDisk:
    """A tmpfs that only this test's processes see. Writes fail with ENOSPC."""

    name = "a tmpfs of 256 MiB"

    def __init__(self, path: Path) -> None:
        self.path, self._ballast = path, path / "ballast"
        path.mkdir()
        subprocess.run([*_MOUNT, path], check=True)

    def fill(self, users: Iterable[Process]) -> None:
        require(self.path.is_mount(), f"{self.path} is not the test's own disk.")
        with self._ballast.open("ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def free(self, users: Iterable[Process]) -> None:
        self._ballast.unlink()

    def close(self) -> None:
        subprocess.run(["umount", "--lazy", self.path], check=True)


class LimitedFiles:
    """For a machine that permits no mounts. Writes fail with EFBIG, to logs too."""

    name = "a file size limit of 0"

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir()

    def fill(self, users: Iterable[Process]) -> None:
        self._limit(users, 0)

    def free(self, users: Iterable[Process]) -> None:
        self._limit(users, resource.RLIM_INFINITY)

    def close(self) -> None:
        pass

    def _limit(self, users: Iterable[Process], size: int) -> None:
        for member in (member for user in users for member in user.family()):
            with suppress(psutil.NoSuchProcess):
                member.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


Disk = SmallDisk | LimitedFiles
