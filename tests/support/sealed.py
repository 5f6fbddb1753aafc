"""Shuts this process off from the network and from other programs, for generated input."""

import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from unittest import mock

from apps.sandbox import NoSandbox

_NETWORK = {
    socket: "getaddrinfo gethostbyname gethostbyname_ex gethostbyaddr getnameinfo",
    socket.socket: "connect connect_ex sendto sendmsg",
}
_PROGRAMS = {
    subprocess.Popen: "_execute_child",
    os: "fork system posix_spawn posix_spawnp execv execve",
}


@contextmanager
def sealed():
    """The database stays within reach, since its driver does not use Python's sockets."""
    refusals = [
        mock.patch.object(owner, name, side_effect=PermissionError("This process is sealed."))
        for owner, names in (_NETWORK | _PROGRAMS).items()
        for name in names.split()
    ]
    # Monty starts its workers from Rust, out of reach of the above.
    for sandbox in "monty", "bubblewrap.Bubblewrap":
        lacking = NoSandbox("This process is sealed.")
        refusals.append(mock.patch(f"apps.sandbox.{sandbox}.run", side_effect=lacking))
    # The real probe would fail here, and its answer is kept for the life of the process.
    refusals.append(mock.patch("apps.sandbox.Bubblewrap.problem", return_value="It is sealed."))
    with ExitStack() as stack:
        for refusal in refusals:
            stack.enter_context(refusal)
        yield
