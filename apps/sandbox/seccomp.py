"""System calls that bubblewrap's namespaces do not contain, as a filter that refuses them."""

import errno
import socket
import struct

# Numbers on x86_64 and on aarch64.
_REFUSED = {
    # Memory that no process is charged for.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    # The hub's own key ring.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Ways round this filter, and deep into the kernel. Without clone3, libc uses clone.
    "clone3": (435, 435),
    "io_uring_setup": (425, 425),
    "unshare": (272, 97),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
}
_CLONE, _SOCKET = (56, 220), (41, 198)
_AUDIT_ARCH = (0xC000003E, 0xC00000B7)
_X32, _NEW_USER, _NETLINK = 0x40000000, 0x10000000, 16
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT = 0, 4, 16

MACHINES = ("x86_64", "aarch64")


def program(machine: str) -> bytes:
    column = MACHINES.index(machine)
    allow, refuse = _step(_RETURN, 0x7FFF0000), _step(_RETURN, 0x00050000 | errno.ENOSYS)
    steps = [_step(_LOAD, _ARCH), _step(_IF_EQUAL, _AUDIT_ARCH[column], then=1), refuse]
    steps += [_step(_LOAD, _NUMBER), _step(_IF_ANY_BIT, _X32, otherwise=1), refuse]
    for numbers in _REFUSED.values():
        steps += [_step(_IF_EQUAL, numbers[column], otherwise=1), refuse]
    steps += [_step(_IF_EQUAL, _CLONE[column], otherwise=4), _step(_LOAD, _FIRST_ARGUMENT)]
    steps += [_step(_IF_ANY_BIT, _NEW_USER, otherwise=1), refuse, allow]
    # A network namespace contains these families. It may not contain others, such as vsock.
    steps += [_step(_IF_EQUAL, _SOCKET[column], then=1), allow, _step(_LOAD, _FIRST_ARGUMENT)]
    for family in socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _NETLINK:
        steps += [_step(_IF_EQUAL, family, otherwise=1), allow]
    return b"".join([*steps, refuse])


def _step(operation: int, value: int, *, then: int = 0, otherwise: int = 0) -> bytes:
    """`then` and `otherwise` are how many steps to skip."""
    return struct.pack("HBBI", operation, then, otherwise, value)
