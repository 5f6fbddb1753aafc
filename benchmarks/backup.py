"""Backup and restore at two sizes: CPU time and peak memory of the commands.

    python -m benchmarks.backup [--actions 10000] [--postgres URL]

URL is a PostgreSQL server whose user may create databases.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2

_WISHUB = str(Path(sys.executable).with_name("wishub"))
_ACTIONS_FOR_A_FILE = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=10_000, help="in the smaller hub")
    parser.add_argument("--postgres", default="")
    parser.add_argument("--fill", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fill is not None:
        _fill(options.fill)
        return
    sizes = [0, options.actions, 10 * options.actions]
    results = [_trial(actions, options.postgres) for actions in sizes]
    for index, command in enumerate(("backup", "restore")):
        (fixed, _), (small, small_peak), (large, large_peak) = (r[index] for r in results)
        print(
            f"{command}: ten times the data takes {(large - fixed) / (small - fixed):.1f} times "
            f"the CPU beyond an empty hub's, in {large_peak / small_peak:.2f} times the memory"
        )


def _trial(actions: int, postgres: str) -> list[tuple[float, float]]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        old, new = (stack.enter_context(_hub(Path(scratch) / n, postgres)) for n in ("old", "new"))
        file = Path(scratch) / "hub.backup"
        _measure(old, sys.executable, "-m", "benchmarks.backup", "--fill", str(actions))
        # Migrated beforehand, since that is a fixed cost with a spread of its own.
        shutil.copy(Path(scratch) / "old" / "secret.key", Path(scratch) / "new")
        _measure(new, _WISHUB, "encryption", "status")
        backup = _measure(old, _WISHUB, "backup", str(file))
        restore = _measure(new, _WISHUB, "restore", str(file))
        print(
            f"{actions:>7} actions, {file.stat().st_size / 2**20:6.1f} MiB: "
            f"backup {backup[0]:5.1f} s, {backup[1]:.0f} MiB; "
            f"restore {restore[0]:5.1f} s, {restore[1]:.0f} MiB",
            flush=True,
        )
    return [backup, restore]


@contextmanager
def _hub(folder: Path, postgres: str) -> Iterator[dict[str, str]]:
    folder.mkdir()
    env = {k: v for k, v in os.environ.items() if not k.startswith("WISHUB_")}
    env |= {"WISHUB_DATA_DIR": str(folder), "WISHUB_EMBEDDINGS_MODEL": "off"}
    if not postgres:
        yield env
        return
    name = f"wishub_bench_{uuid.uuid4().hex[:12]}"
    with closing(psycopg2.connect(postgres)) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
        try:
            yield env | {"WISHUB_DATABASE_URL": urlsplit(postgres)._replace(path=name).geturl()}
        finally:
            connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


def _measure(env: dict[str, str], *command: str) -> tuple[float, float]:
    """CPU seconds, and peak resident memory in MiB."""
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    _pid, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def _fill(actions: int) -> None:
    """Finished actions of about 1 KiB with two events each, and a 100 KiB file for every 200."""
    from wishub import startup

    startup.start()
    from apps.accounts import services as accounts
    from apps.accounts.models import User
    from apps.agents.models import Agent
    from apps.audit import chain
    from apps.audit.models import Event
    from apps.core import db, rows
    from apps.core.access import SYSTEM
    from apps.runs.models import Action, Run
    from apps.scheduling import built_in
    from apps.wisunits import store
    from apps.wisunits.models import Version

    chance = random.Random(8)
    accounts.add_person(actor=SYSTEM, name="admin", roles=["admin"])
    built_in.publish()
    owner, version = User.objects.get(), Version.objects.all()[0]
    agent = Agent.objects.create(id="agent", name="Agent", type="test", owner=owner)
    with db.atomic():
        for number in range(actions):
            if number % _ACTIONS_FOR_A_FILE == 0:
                run = Run.objects.create(agent=agent, owner=owner, title="Job", status="succeeded")
                version.pk, version.number = uuid.uuid4(), f"9.0.{number}"
                version.files = {"a.bin": {"sha256": store.put(chance.randbytes(100 * 1024))}}
                version.save(force_insert=True)
            text = chance.randbytes(200).hex()
            action = Action(run=run, agent=agent, key=str(number), tool="read_file")
            action.arguments, action.output, action.status = {"path": text}, text, "succeeded"
            rows.insert(action)
            for kind in "action.proposed", "action.succeeded":
                rows.insert(Event(kind=kind, subject_id=str(action.pk), data={"text": text[:80]}))
    chain.seal()


if __name__ == "__main__":
    main()
