"""`fill FILE` or `check FILE`, in a process of its own, on the hub that the environment names."""

import json
import sys
from pathlib import Path

from wishub import startup


def main(command, file):
    startup.start()
    from apps.accounts import services as accounts
    from apps.core.access import SYSTEM
    from apps.encryption import services as encryption
    from tests.support import everything
    from tests.support.hub import PASSWORD

    if command == "check":
        everything.check(json.loads(Path(file).read_text()))
        return
    accounts.add_person(actor=SYSTEM, name="admin", roles=["admin"], password=PASSWORD)
    admin = everything.in_process(accounts.issue_key(actor=SYSTEM, person="admin")[1], "admin")
    # A value under the first key, and a rotation that has not got to it.
    admin.put("/mcp-servers/early", command=["true"])
    encryption.rotate(actor=SYSTEM)
    Path(file).write_text(json.dumps(everything.fill(admin), indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
