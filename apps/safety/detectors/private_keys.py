"""PEM, OpenSSH and PGP private keys.

Only the base64 lines are secret. The armour stays visible, and so does anything else inside it.
"""

import re
from collections.abc import Iterator

from apps.safety.findings import Category, Detector, Kind, Match

PRIVATE_KEY = Kind(Category.credential, "private_key", "Private key", "PRIVATE_KEY")

# Keys inside JSON, YAML or a variable have their line breaks escaped, indented or flattened.
_BREAK = r"(?>(?:[ \t\r\n]|\\{1,2}[rn]){1,80})"
_HEADER = re.compile(
    r"-----BEGIN (?:[A-Z0-9]{2,12} )?PRIVATE KEY(?: BLOCK)?-----"
    rf"(?>(?:{_BREAK}(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{{1,100}}+){{0,4}})"
)
_LINE = re.compile(rf"(?>(?:{_BREAK})?)([A-Za-z0-9+/]{{40,}}+={{0,2}})")
_LAST_LINE = re.compile(
    rf"{_BREAK}((?>(?:[A-Za-z0-9+/]{{1,39}}+={{0,2}})?)(?>(?:(?>(?:{_BREAK})?)=[A-Za-z0-9+/]{{4}})?))"
    rf"(?>(?:{_BREAK})?)-----END "
)
# `reboot` and `/sbin/halt` are valid base64.
_COMMAND = re.compile(r"^[A-Z]?[a-z0-9/]*+$|^[A-Z/]++$|/s?bin/|^/tmp/")


def find(text: str, key: str) -> Iterator[Match]:
    for header in _HEADER.finditer(text):
        start, end = 0, header.end()
        while (line := _LINE.match(text, end)) and _is_key_material(line[1]):
            start, end = start or line.start(1), line.end()
        if start:
            last = _LAST_LINE.match(text, end)
            if last and not _COMMAND.search(last[1].split("\n")[0]):
                end = last.end(1)
            yield Match(PRIVATE_KEY, start, end)


def _is_key_material(line: str) -> bool:
    return len(set(line)) >= 8 and not _COMMAND.search(line)


DETECTOR = Detector((PRIVATE_KEY,), find, shortest=64)
