"""A program that merges one update into one document, and says why if it cannot.

The CRDT library decodes by recursion in native code, so an update that is nested deeply enough
ends the process that reads it. This process goes first, with a smaller stack than the hub's.
"""

import base64
import sys
import threading

from pycrdt import Doc, Map


def _merge(updates: list[bytes], problems: list[str]) -> None:
    try:
        doc: Doc[Map[object]] = Doc()
        for update in updates:
            doc.apply_update(update)
        for name in list(doc.keys()):
            doc.get(name, type=Map).to_py()
        Doc().apply_update(doc.get_update())
    # A panic in the library is no Exception.
    except BaseException as error:
        problems.append(str(error) or type(error).__name__)


if __name__ == "__main__":
    found: list[str] = []
    threading.stack_size(512 * 1024)
    given = [base64.b64decode(line) for line in sys.stdin.buffer]
    thread = threading.Thread(target=_merge, args=(given, found))
    thread.start()
    thread.join()
    sys.stdout.write("".join(found))
