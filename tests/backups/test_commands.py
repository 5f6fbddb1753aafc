"""`wishub restore` in real processes. tests/releases takes a backup to PostgreSQL and back."""

import fcntl

import pytest
from django.apps import apps

from tests.backups.archives import rewrite
from tests.backups.test_archive import read
from tests.support.units import skill_md, upload

pytestmark = pytest.mark.once


def without_app(label):
    dropped = {model._meta.db_table for model in apps.get_app_config(label).get_models()}

    def change(records):
        is_kept = True
        for record in records:
            if isinstance(record, dict):
                is_kept = record.get("table") not in dropped
            if is_kept:
                yield record

    return change


def test_after_a_failed_restore_an_older_backup_restores(back_up, admin, run, make_hub, settings):
    upload(admin, {"SKILL.md": skill_md(), "a.txt": "a"})
    path = back_up()
    hub = make_hub(production=False)
    hub.add_admin()
    hub.sql("DELETE FROM accounts_user")
    data = hub.folder / "data"
    (data / "secret.key").write_text(settings.SECRET_KEY)

    def refusal(*arguments):
        done = hub.command(*arguments)
        assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
        return done.stderr

    with (data / "in-use.lock").open() as held_by_a_server:
        fcntl.flock(held_by_a_server, fcntl.LOCK_SH)
        assert "Stop it first" in refusal("restore", str(path))
    (data / "files").write_text("Not a folder")
    assert "could not be stored" in refusal("restore", str(path))
    assert "Run `wishub restore` again" in refusal("serve", "--port", "0")

    (data / "files").unlink()
    earlier = {key for key in read(path).header.migrations if key[0] != "backups"}
    rewrite(path, without_app("backups"), migrations=frozenset(earlier), version="0.0.1")
    restored = hub.command("restore", str(path))
    assert "by WisHub 0.0.1" in restored.stdout, restored.stderr
    assert hub.sql("SELECT status FROM runs_run") == [("paused",)]
    assert hub.sql("SELECT version FROM backups_backup") == [("0.0.1",)]


def test_a_job_without_the_hubs_settings_does_not_replace_its_backup(back_up, admin, make_hub):
    whole = (path := back_up()).read_bytes()
    done = make_hub(production=False).command("backup", "--force", str(path))
    assert (done.returncode, "no users" in done.stderr) == (1, True)
    assert path.read_bytes() == whole
