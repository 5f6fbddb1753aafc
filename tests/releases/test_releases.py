"""What each release saved opens with this code. `make.py` saves a release's fixtures."""

import lzma
import subprocess
import tarfile

import pytest

from tests.releases.make import HERE, inside
from wishub import __version__

pytestmark = [pytest.mark.once, pytest.mark.needs("postgres")]

RELEASES = sorted(path.parent for path in HERE.glob("*/embedded.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def unpack(archive, hub, *only):
    with tarfile.open(archive) as tar:
        for name in only or tar.getnames():
            (path := hub.folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(tar.extractfile(name).read())


def succeeds(hub, *arguments):
    done = hub.command(*map(str, arguments))
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_this_version_has_saved_its_fixtures():
    assert __version__ in [release.name for release in RELEASES]


@each_release
def test_a_data_folder_opens(make_hub, release):
    hub = make_hub(production=False)
    unpack(release / "embedded.tar.xz", hub)
    inside(hub, "check", release / "embedded.json")


@each_release
def test_a_postgres_dump_opens(make_hub, release):
    hub = make_hub(production=True, WISHUB_REDIS_URL="")
    unpack(release / "postgres.tar.xz", hub)
    load = ["psql", "-qX1", "-v", "ON_ERROR_STOP=1", "-f", "-", hub.env["WISHUB_DATABASE_URL"]]
    dump = lzma.decompress((release / "postgres.sql.xz").read_bytes())
    subprocess.run(load, input=dump, check=True, stdout=subprocess.DEVNULL)
    inside(hub, "check", release / "postgres.json")


@each_release
def test_an_embedded_backup_restores_into_postgres_and_back(make_hub, release):
    large, small = make_hub(production=True, WISHUB_REDIS_URL=""), make_hub(production=False)
    refused = large.command("restore", str(release / "embedded.backup"))
    assert (refused.returncode, "copy that hub's secret.key" in refused.stderr) == (1, True)
    assert list((large.folder / "data").iterdir()) == []
    assert large.sql("SELECT 1 FROM pg_tables WHERE schemaname = 'public'") == []

    unpack(release / "embedded.tar.xz", large, "secret.key")
    assert "Paused: " in succeeds(large, "restore", release / "embedded.backup")
    inside(large, "check", release / "embedded.json")

    if release == RELEASES[-1]:
        file = large.folder / "hub.backup"
        assert "secret key is not in the backup" in succeeds(large, "backup", file)
        unpack(release / "embedded.tar.xz", small, "secret.key")
        succeeds(small, "restore", file)
        inside(small, "check", release / "embedded.json")
