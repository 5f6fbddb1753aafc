"""The work that goes on beside requests: sweeps, Celery, and following the audit log."""

import threading
import time
from collections.abc import Callable

from apps.audit.follower import Follower
from apps.core import relay, sweeps
from wishub.celery import app


def follow_changes() -> None:
    """Let this server's waiting clients hear of what other processes do."""
    relay.listen()
    follower = Follower()

    def follow() -> None:
        while True:
            sweeps.attempt(follower.catch_up)
            time.sleep(0.5)

    _in_thread("follower", follow)


def work_in_process() -> None:
    _in_thread("sweeps", sweeps.run_forever)
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=2,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    _in_thread("celery", worker.start)


def work(concurrency: int) -> None:
    """Be a worker until stopped. The sweeps need no broker, so deadlines hold without Redis."""
    _in_thread("sweeps", sweeps.run_forever)
    options = ["--pool=threads", f"--concurrency={concurrency}", "--loglevel=WARNING"]
    quiet = ["--without-heartbeat", "--without-mingle", "--without-gossip"]
    app.start(["--quiet", "worker", *options, *quiet])


def _in_thread(name: str, target: Callable[[], object]) -> None:
    threading.Thread(target=target, name=f"wishub-{name}", daemon=True).start()
