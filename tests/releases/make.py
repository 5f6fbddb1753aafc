"""Saves this version's fixtures, which every later version must open.

source .ci/services && .venv/bin/python -m tests.releases.make
"""

import gzip
import io
import lzma
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support import parts
from tests.support.hub import Hub
from wishub import __version__

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
# Lines of a newer pg_dump that psql 15.0 does not know.
_TOO_NEW = re.compile(rb"^(\\(un)?restrict .*|SET transaction_timeout = 0;)\n", re.M)


def inside(hub, command, file):
    arguments = [sys.executable, "-m", "tests.releases.inside", command, str(file)]
    done = subprocess.run(arguments, env=hub.env, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def main():
    if not parts.POSTGRES:
        sys.exit("WISHUB_TEST_POSTGRES_URL is not set. Run `source .ci/services` first.")
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch) / "made"
        made.mkdir()
        for name, save in ("embedded", _save_embedded), ("postgres", _save_postgres):
            folder = Path(scratch) / name
            options = {"WISHUB_REDIS_URL": "", "WISHUB_EMBEDDINGS_MODEL": "off"}
            # For the address of a channel. No sweep runs, so nothing is sent to it.
            options["WISHUB_WEBHOOK_HOSTS"] = "127.0.0.1"
            with closing(Hub(folder, production=name == "postgres", **options)) as hub:
                own = {"WISHUB_DATA_DIR", *options, *["WISHUB_DATABASE_URL"] * hub.production}
                hub.env = {k: v for k, v in hub.env.items() if k in own or "WISHUB_" not in k}
                inside(hub, "fill", made / f"{name}.json")
                save(hub, made)
                _pack(folder / "data", made / f"{name}.tar.xz")
        _refuse_paths(made, [scratch, ROOT, Path.home(), sys.base_prefix])
        shutil.copytree(made, HERE / __version__, dirs_exist_ok=True)
    print(f"Saved tests/releases/{__version__}")


def _save_embedded(hub, made):
    done = hub.command("backup", str(made / "embedded.backup"))
    assert done.returncode == 0, done.stderr
    hub.sql("VACUUM")
    hub.sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _save_postgres(hub, made):
    options = ["--no-owner", "--no-privileges", hub.env["WISHUB_DATABASE_URL"]]
    dump = _TOO_NEW.sub(b"", subprocess.check_output(["pg_dump", *options]))
    (made / "postgres.sql.xz").write_bytes(lzma.compress(dump))


def _pack(data, target):
    with tarfile.open(target, "w:xz") as tar:
        kept = [data / "secret.key", *data.glob("*.sqlite3"), *sorted(data.glob("files/*/*"))]
        for path in kept:
            member = tarfile.TarInfo(str(path.relative_to(data)))
            member.size, member.mode = path.stat().st_size, 0o600
            tar.addfile(member, io.BytesIO(path.read_bytes()))


def _refuse_paths(made, paths):
    for file in made.iterdir():
        unpack = {".xz": lzma.decompress, ".backup": gzip.decompress}.get(file.suffix, bytes)
        content = unpack(file.read_bytes())
        if named := [str(path) for path in paths if f"{path}/".encode() in content]:
            sys.exit(f"{file.name} names a path of this machine: {named}")


if __name__ == "__main__":
    main()
