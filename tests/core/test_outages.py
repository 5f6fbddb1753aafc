"""What the fault test found, one case at a time and without its processes."""

import errno
import io
import logging
import os
import sqlite3
from unittest import mock

import celery
import psycopg2.errors
import pytest
import redis
from django.core.files.storage import storages
from django.db import OperationalError, connection
from kombu.exceptions import OperationalError as BrokerError

from apps.core import broker, outages, sweeps
from apps.scheduling.services import clock
from apps.wisunits import store
from tests.support.clock import later
from tests.support.tasks import Pool, claim
from tests.support.units import skill_md, zipped


class Deadlock(psycopg2.errors.DeadlockDetected):
    pgcode = "40P01"


class NoSpace(psycopg2.errors.DiskFull):
    pgcode = "53100"


GONE = psycopg2.OperationalError("connection refused")


@pytest.fixture(autouse=True)
def forgetting(monkeypatch):
    monkeypatch.setattr(outages, "_seen_at", None)
    monkeypatch.setattr(broker, "_rests_until", 0.0)


def failing(cause):
    def fail(*_arguments):
        raise OperationalError(str(cause)) from cause

    return connection.execute_wrapper(fail)


def sqlite_full():
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(sqlite3.OperationalError) as raised:
        database.execute("CREATE TABLE t (a)")
    return raised.value


@pytest.fixture
def attempt(admin):
    pool = Pool(admin)
    pool.submit(max_retries=0)
    return claim(pool.agent())


@pytest.mark.parametrize("cause", [GONE, NoSpace()])
def test_a_lease_outlasts_the_databases_outage(attempt, cause):
    with later(seconds=300), failing(cause):
        assert attempt.send("heartbeat").status in (503, 507)
    with later(seconds=329):
        clock.lapse_leases()
        assert attempt.send("complete").data["status"] == "completed"


def test_a_dead_agents_lease_lapses_one_lease_after_the_outage(admin, attempt):
    # A sweep first closes its connection, which here holds the test's transaction.
    with later(seconds=300), failing(GONE), mock.patch.object(sweeps, "close_old_connections"):
        sweeps.attempt(clock.lapse_leases)
    for seconds, status in (329, "running"), (331, "failed"):
        with later(seconds=seconds):
            clock.lapse_leases()
            assert admin.get(f"/tasks/{attempt['task_id']}")["status"] == status


def test_a_deadlock_excuses_no_lease(attempt):
    with later(seconds=300):
        with failing(Deadlock()):
            assert attempt.send("heartbeat").status == 503
        assert attempt.send("heartbeat").refusal == (409, "lease_lapsed")


@pytest.mark.once
@pytest.mark.parametrize("cause", [NoSpace, sqlite_full])
def test_a_full_disk_is_named(admin, cause):
    with failing(cause()):
        reply = admin.request("GET", "/me")
    assert reply.refusal == (507, "disk_full")
    assert "disk is full" in reply.error["message"]


@pytest.mark.once
def test_a_page_without_the_database_is_a_503_and_no_bug(signed_in):
    # The client raises whatever Django would log with a traceback.
    with failing(GONE):
        page = signed_in.get("/")
    assert (page.status_code, "database is unavailable" in page.text) == (503, True)


@pytest.mark.once
def test_an_import_that_finds_no_room_is_no_success(admin):
    full = OSError(errno.ENOSPC, "No space left on device")
    archive = zipped({"tidy-logs/SKILL.md": skill_md(), "tidy-logs/a.bin": os.urandom(9)})
    with mock.patch.object(storages["units"], "save", side_effect=full):
        assert admin.request("POST", "/skills/import", raw=archive).refusal == (507, "WS_002")
    assert admin.request("POST", "/skills/import", raw=archive).data["imported"] == 1


def test_a_stored_file_is_synced_with_the_folders_that_lead_to_it(monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    digest = store.put(os.urandom(9))
    names = "", digest[:2], f"{digest[:2]}/{digest}"
    assert synced == {os.stat(storages["units"].path(name)).st_ino for name in names}


def test_a_broker_that_is_away_is_left_alone_for_a_while():
    @celery.Celery(set_as_current=False, task_cls=broker.Task).task(shared=False)
    def task(text):
        return text

    with mock.patch.object(celery.Task, "apply_async", side_effect=BrokerError) as send:
        for _time in range(3):
            with pytest.raises(BrokerError):
                task.delay("a")
        assert send.call_count == 1
        broker._rests_until -= 10
        send.side_effect = None
        task.delay("a")
        assert send.call_count == 2


@pytest.mark.parametrize(
    ("logger", "error", "is_brief"),
    [
        ("celery.worker.request", redis.TimeoutError, True),
        ("channels_redis.pubsub", redis.ConnectionError, True),
        ("celery.worker.request", KeyError, False),
        ("channels_redis.pubsub", KeyError, False),
        ("celery.app.trace", redis.TimeoutError, False),
        ("apps.core.sweeps", redis.ConnectionError, False),
    ],
)
def test_a_library_that_rides_out_redis_logs_one_line(logger, error, is_brief, monkeypatch):
    (handler,) = [each for each in logging.getLogger().handlers if each.name == "stderr"]
    monkeypatch.setattr(handler, "stream", io.StringIO())
    try:
        raise error("no reply")
    except error:
        logging.getLogger(logger).exception("Couldn't ack %r", "a message")
    said = handler.stream.getvalue()
    assert "Couldn't ack 'a message'" in said
    assert "no reply" in said
    assert ("Traceback" not in said) == is_brief
