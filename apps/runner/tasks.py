"""The hosted agent's background work, and the sweep that finds it.

Each Celery task moves to a thread of its own at once. A model can take minutes, and a few such
calls would otherwise fill the pool that all the hub's other work shares.
"""

import time
from datetime import timedelta
from typing import Any
from uuid import UUID

from cachetools import TTLCache
from celery import shared_task
from django.core.cache import cache
from django.utils import timezone

from apps.agents.models import Agent
from apps.core import broker, threads
from apps.inference import chat
from apps.runner import answering, hosting, loop, servers, turns
from apps.scheduling import queues
from apps.scheduling.models import Stage
from apps.scheduling.services import claims

_ONLINE = timedelta(seconds=30)
_SCORED_AT_ONCE = 4
_RESEND_SECONDS = 5


@shared_task(name="runner.work_on")
def work_on(run_id: str) -> None:
    threads.start("hosted", lambda: loop.work_on(UUID(run_id)))


@shared_task(name="runner.check_server")
def check_server(name: str) -> None:
    threads.start("hosted", lambda: servers.check(name))


@shared_task(name="runner.score")
def score(pk: int) -> None:
    # Only saves asking twice. If the cache is down it gives None, and the task's deadline holds.
    if cache.add(f"runner:scoring:{pk}", True, timeout=120) is not False:
        threads.start("hosted", lambda: answering.score(pk))


class Dispatcher:
    def __init__(self) -> None:
        self._sent: TTLCache[Any, bool] = TTLCache(10_000, _RESEND_SECONDS)
        self._has_announced = False
        self._claims_again_at = 0.0

    def __call__(self) -> None:
        if not chat.is_set():
            return
        for pk in answering.unscored().values_list("pk", flat=True)[:_SCORED_AT_ONCE]:
            self._send(score, pk)
        if hosting.obstacle() or (agent := hosting.agent()) is None:
            return
        if not self._has_announced:
            hosting.announce_built_in()
            self._has_announced = True
        for name, revision in servers.due().values_list("pk", "revision"):
            self._send(check_server, name, revision)
        if time.monotonic() >= self._claims_again_at or _has_work(agent):
            self._claims_again_at = time.monotonic() + _ONLINE.total_seconds() / 3
            turns.claim(online_until=timezone.now() + _ONLINE)
        turns.wake_for_undos()
        for run_id, since in turns.due().values_list("pk", "updated_at"):
            self._send(work_on, str(run_id), since)

    def _send(self, task: Any, subject: object, version: object = None) -> None:
        if (key := (task.name, subject, version)) in self._sent:
            return
        self._sent[key] = True
        broker.queue_or_call(task, subject)


def _has_work(agent: Agent) -> bool:
    """Claiming takes locks, and this only reads."""
    stages = list(agent.held.values_list("stage", flat=True))
    if Stage.OFFERED in stages:
        return True
    has_room = agent.is_active and len(stages) < agent.max_concurrent_tasks
    return has_room and bool(queues.heads(claims.lines_of(agent.pk), 1, agent.task_types))
