import errno
import gzip
import hashlib
import io
import os
import random
import shutil
import threading

import pytest
from django.apps import apps
from django.db import connection

from apps.accounts import services as accounts
from apps.accounts.models import User
from apps.audit.models import Event
from apps.backups import archive, dumping, pausing, restoring, tables
from apps.backups.contents import Contents, Rows
from apps.backups.errors import BackupFailed, Damaged, RestoreRefused
from apps.core import crypto
from apps.core.access import SYSTEM
from apps.search.models import Entry
from apps.wisunits import store
from tests.backups.archives import rewrite
from tests.support import everything
from tests.support.units import publish, skill_md, upload


def read(path, **options):
    return Contents(io.BytesIO(path.read_bytes()), **options)


def as_stored():
    with connection.cursor() as cursor:
        for table in tables.of(apps).values():
            cursor.execute(f'SELECT * FROM "{table.name}"')
            rows = [[bytes(v) if isinstance(v, memoryview) else v for v in r] for r in cursor]
            yield table.name, set(map(repr, rows))


def test_every_row_and_file_comes_back_as_it_was(back_up, restore, admin, tmp_path, monkeypatch):
    expected = everything.fill(admin)
    before = dict(as_stored())
    path = back_up()
    (made,) = admin.get("/backups")["items"]
    shutil.rmtree(tmp_path / "files")
    monkeypatch.setattr(pausing, "pause_all", lambda actor, since: {})

    restore(path)

    after = dict(as_stored())
    changed = {name for name in before if not before[name] <= after[name]}
    assert changed <= {"audit_chainhead", "accounts_onetimelink", "django_session"}
    everything.check(expected)
    assert admin.get("/backups")["items"] == [made]
    assert made["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert path.stat().st_mode & 0o777 == 0o600


def test_every_kind_of_field_can_be_backed_up():
    assert len(tables.of(apps)) == len(apps.get_models(include_auto_created=True))


def test_the_number_of_a_deleted_row_is_not_given_out_again(back_up, restore, admin):
    unit = publish(admin)
    number = Entry.objects.get().number
    admin.delete(f"/wisunits/{unit}")
    restore(back_up())
    publish(admin, "Another")
    assert Entry.objects.get().number > number


def test_the_secret_key_and_sessions_are_left_out(back_up, signed_in, settings):
    content = gzip.decompress(back_up().read_bytes()).decode()
    for secret in settings.SECRET_KEY, signed_in.session.session_key:
        assert secret not in content


def test_a_hub_with_users_is_not_restored_into(back_up, admin):
    with pytest.raises(RestoreRefused, match="has users"):
        restoring.restore(actor=SYSTEM, contents=read(path := back_up()), path=path)


@pytest.mark.once
def test_any_damage_is_refused(back_up, admin):
    whole, chance = back_up().read_bytes(), random.Random(8)
    places = [*range(12), *range(len(whole) - 8, len(whole)), *chance.sample(range(len(whole)), 60)]
    flipped = [whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :] for at in places]
    for damaged in *flipped, *(whole[:at] for at in places), whole + b"x", whole * 2:
        with pytest.raises(Damaged):
            Contents(io.BytesIO(damaged))


def without_a_table(records):
    return [r for r in records if not (isinstance(r, dict) and r.get("table") == "runs_halt")]


def with_a_halt(*row):
    def change(records):
        at = next(i for i, r in enumerate(records) if "runs_halt" in str(r)[:30])
        return [*records[: at + 1], list(row), *records[at + 1 :]]

    return change


@pytest.mark.once
def test_a_malformed_archive_with_the_right_checksums_is_refused(back_up, admin, monkeypatch):
    halt = ["", "2026-01-01T00:00:00+00:00", 1, "", "admin"]
    rewrite(path := back_up(), with_a_halt(*halt))
    whole = path.read_bytes()
    assert read(path).rows
    for change in (
        without_a_table,
        with_a_halt(*halt[:-1]),
        with_a_halt("", "yesterday", *halt[2:]),
        with_a_halt(None, *halt[1:]),
        with_a_halt(["a"], *halt[1:]),
        lambda records: [*records, {"table": "x; DROP TABLE accounts_user", "columns": []}],
        lambda records: [*records, {"piece": "AAAA"}, {"file": "../../secret.key"}],
        lambda records: [*records, {"piece": "AAAA"}],
        lambda records: [*records, None],
    ):
        rewrite(path, change)
        with pytest.raises(Damaged):
            read(path)
        path.write_bytes(whole)
    monkeypatch.setattr(archive, "LINE_BYTES", 50)
    with pytest.raises(Damaged, match="too long"):
        read(path)


@pytest.mark.once
def test_a_newer_backup_is_refused(back_up, monkeypatch):
    known = read(back_up()).header.migrations
    for header in {"version": "999.0.0"}, {"migrations": known | {("runs", "9999_later")}}:
        rewrite(path := back_up(), **header)
        with pytest.raises(RestoreRefused, match="newer WisHub"):
            read(path)
    rewrite(path := back_up(), migrations=known - {("runs", "0001_initial")})
    with pytest.raises(Damaged, match="gaps"):
        read(path)
    with monkeypatch.context() as later:
        later.setattr(archive, "FORMAT", 2)
        back_up()
    with pytest.raises(RestoreRefused, match="newer WisHub"):
        read(path)


@pytest.mark.once
def test_without_its_key_a_backup_is_restored_only_on_request(
    back_up, restore, admin, run, settings
):
    run.propose("read_file", everything.ARGUMENTS)
    path = back_up()
    settings.SECRET_KEY, crypto.held = "another secret key", None
    with pytest.raises(RestoreRefused, match="--lost-key"):
        read(path)
    assert restore(path, needs_key=False)["runs"] == 1
    assert [key["state"] for key in admin.get("/encryption")["keys"]] == ["current", "lost"]


@pytest.mark.once
def test_a_lost_file_is_reported_and_a_damaged_one_repaired(back_up, restore, admin, tmp_path):
    upload(admin, {"SKILL.md": skill_md(), "a.bin": b"\0a"})
    sha256, kept = hashlib.sha256(b"\0a").hexdigest(), back_up().rename(tmp_path / "kept")
    (tmp_path / "files" / sha256[:2] / sha256).write_bytes(b"damaged")
    assert read(back_up()).missing_files == admin.get("/backups")["items"][0]["missing_files"] == 1
    restore(kept)
    assert store.get(sha256) == b"\0a"


@pytest.mark.once
def test_no_file_is_replaced_unasked_or_left_half_written(back_up, tmp_path, monkeypatch):
    path, other = back_up(), tmp_path / "notes"
    other.write_text("Notes")
    whole = path.read_bytes()

    def refusal(target, **options):
        with pytest.raises(BackupFailed) as failure:
            dumping.back_up(actor=SYSTEM, path=target, **options)
        return failure.value.message

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    assert "--force" in refusal(path)
    assert "not a WisHub backup" in refusal(other, replace=True)
    assert "No such file" in refusal(tmp_path / "nowhere" / "a")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in refusal(path, replace=True)
    assert (path.read_bytes(), set(tmp_path.iterdir())) == (whole, {path, other})
    assert Event.objects.filter(kind="backup.made").count() == 1


@pytest.mark.django_db(transaction=True)
def test_a_backup_is_of_one_moment_and_holds_up_no_writer(back_up, monkeypatch):
    rows = tables.Table.rows

    def write():
        accounts.add_person(actor=SYSTEM, name="late", roles=["viewer"])
        connection.close()

    def interrupted(table):
        yield from rows(table)
        if table.model is User:
            (writer := threading.Thread(target=write)).start()
            writer.join()

    monkeypatch.setattr(tables.Table, "rows", interrupted)
    saved = [part.values for part in read(back_up()) if isinstance(part, Rows)]
    assert Event.objects.filter(subject_id="late").exists()
    assert "'late'" not in str(saved)
