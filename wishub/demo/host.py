"""The hub's side of the demo: a person to sign in as, and processes for the scripted agents."""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.accounts import services as accounts
from apps.accounts import sign_in
from apps.accounts.models import User
from apps.agents import services as agents
from apps.agents import tools, types
from apps.agents.models import Agent, AgentKey, AgentType, Level
from apps.core import db, links
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Invalid, Unavailable
from apps.dashboard import demo
from apps.evolution.services import candidates, work
from apps.runs.models import OPEN, Halt, Run, RunStatus
from apps.runs.services import halts, lifecycle
from apps.scheduling.services import submitting
from apps.wisunits import services as units
from apps.wisunits.models import Unit
from wishub import server
from wishub.demo import agent, archivist, clerk, guide, scratch, surveyor
from wishub.demo.guide import PERSON

_FILING = {
    "ten": ["--runs", "10"],
    "purge": ["--runs", "1", "--purge"],
    "sloppy": ["--runs", "1", "--sloppy"],
}
_CLERK_SLOTS = 10


class Player:
    """One scripted agent: its registration, its folder and its processes."""

    def __init__(self, script: Any, agent_id: str, folder: str, url: str) -> None:
        self.agent_id, self.folder = agent_id, (settings.WISHUB_DATA_DIR / folder).resolve()
        self._script, self._url = script, url
        self._processes: list[subprocess.Popen[bytes]] = []
        atexit.register(self.kill)

    def connect(self, person: Caller, name: str, level: Level, **given: Any) -> None:
        """Do what an operator does on the connect screen."""
        agent_id = self.agent_id
        fields: dict[str, Any] = {"name": name, "type": "python", "workspaces": [str(self.folder)]}
        fields |= given
        if Agent.objects.filter(pk=agent_id).exists():
            agents.change(actor=person, agent_id=agent_id, is_active=True, **fields)
            for old in AgentKey.objects.filter(agent=agent_id, revoked_at=None):
                agents.revoke_key(actor=person, agent_id=agent_id, key_id=old.pk)
            self._key = agents.issue_key(actor=person, agent_id=agent_id)[1]
        else:
            self._key = agents.register(actor=person, agent_id=agent_id, level=level, **fields)[1]
        definitions = self._script.definitions(self.folder)
        tools.announce(actor=person, agent_id=agent_id, definitions=definitions)
        tools.verify(actor=person, agent_id=agent_id)
        halts.release(actor=person, agent_id=agent_id)
        self.end()

    def start(self, *options: str) -> None:
        self._processes = [process for process in self._processes if process.poll() is None]
        self._processes.append(
            subprocess.Popen(
                [sys.executable, "-m", self._script.__name__, str(self.folder), *options],
                env=os.environ | {"WISHUB_URL": self._url, "WISHUB_KEY": self._key},
                cwd=settings.WISHUB_DATA_DIR,
                # A worker ends when this closes, and so even if the hub is killed.
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                # Ctrl-C is for the hub, which then ends the agent itself.
                start_new_session=True,
            )
        )

    def require_allowed(self) -> None:
        if Halt.on(self.agent_id) or not Agent.objects.get(pk=self.agent_id).is_active:
            raise Conflict(_("This demo agent is stopped or deactivated. Allow it to run first."))

    def end(self) -> None:
        self.kill()
        with db.atomic():
            for run in db.locked(Run.objects.filter(agent=self.agent_id, status__in=OPEN)):
                # Starting over is no fault of the agent's, so it leaves its trust alone.
                lifecycle.end(
                    run, RunStatus.STOPPED, SYSTEM, "The demo started again.", counts=False
                )

    def kill(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()


class Launcher:
    def __init__(self, url: str, person: Caller) -> None:
        self._lock = threading.Lock()
        self._tidier = Player(agent, guide.TIDIER, "shared-folder", url)
        self._tidier.connect(person, "Folder tidier (scripted demo)", Level.CONFIRM)
        self._archivist = Player(archivist, "demo-archivist", "invoices", url)
        self._archivist.connect(person, "Invoice archivist (scripted demo)", Level.APPROVE)
        _prepare(person)
        self._clerk = Player(clerk, guide.CLERK, "refunds", url)
        pool = {"type": clerk.TYPE, "max_concurrent_tasks": _CLERK_SLOTS}
        self._clerk.connect(person, "Refund clerk (scripted demo)", Level.APPROVE, **pool)
        self._surveyors = [Player(surveyor, f"demo-surveyor-{n}", "records", url) for n in (1, 2)]
        for number, player in enumerate(self._surveyors, 1):
            name = f"Surveyor {number} (scripted demo)"
            player.connect(person, name, Level.CONFIRM, type=surveyor.TYPE)
        halts.release(actor=person)

    def start_workers(self) -> None:
        scratch.fill(self._surveyors[0].folder)
        for player in self._clerk, *self._surveyors:
            player.start("--attached")

    def stop(self) -> None:
        for player in self._tidier, self._archivist, self._clerk, *self._surveyors:
            player.kill()

    def guide(self) -> guide.Guide:
        return guide.Guide()

    def start(self, scene: str, person: Caller) -> str:
        if scene == "fix":
            return _submit_the_fix(person)
        if scene == "tidy":
            self._tidier.require_allowed()
            with self._lock:
                self._tidier.end()
                scratch.fill(self._tidier.folder)
                self._tidier.start()
            return reverse("home")
        if scene in _FILING:
            self._archivist.require_allowed()
            with self._lock:
                self._archivist.start(*_FILING[scene])
            return reverse("home")
        self._clerk.require_allowed()
        if scene != "quotes":
            return _submit_refunds(scene, person)
        with self._lock:
            self._clerk.start("--quotes")
        evolution = guide.open_evolution()
        return reverse("evolution", args=[evolution.pk]) if evolution else reverse("evolutions")


def _submit_refunds(scene: str, person: Caller) -> str:
    orders = {
        "large": [clerk.LARGE],
        "small": list(islice(cycle(clerk.SMALL), guide.runs_to_go() or len(clerk.SMALL))),
        "mixed": [*clerk.SMALL[:4], clerk.WITH_COUPON],
        "coupon": [clerk.WITH_COUPON],
    }.get(scene)
    if orders is None:
        raise Invalid(_("The demo has no such scene."))
    requests = [submitting.Request(clerk.TYPE, **order.as_task()) for order in orders]
    first, *more = submitting.submit_many(actor=person, requests=requests, owner=PERSON)
    return reverse("tasks") if more else reverse("task", args=[first.task_id])


def _submit_the_fix(person: Caller) -> str:
    if (evolution := guide.open_evolution()) is None:
        raise Conflict(_("The skill is not evolving."))
    candidates.submit(
        actor=person,
        evolution_id=evolution.pk,
        updates={"layer_1": {"code": {"language": "python", "content": clerk.MENDED}}},
        note="Take the coupon off. This fix comes with the demo.",
    )
    work.try_now(evolution.pk)
    return reverse("evolution", args=[evolution.pk])


def serve(port: int | None, *, announce: Callable[[str], object]) -> None:
    if not (settings.WISHUB_EMBEDDINGS_MODEL or settings.WISHUB_EMBEDDINGS_URL):
        # With the extra installed, the demo's first skill would start a large download.
        settings.WISHUB_EMBEDDINGS_MODEL = "off"
    if "WISHUB_ROLLOUT_CALLS" not in os.environ:
        # So that a rollout ends in seconds, and its runs do not bury the others.
        settings.WISHUB_ROLLOUT_CALLS = 3
    listener = _listen(port)
    if User.objects.filter(username=PERSON).exists():
        user = accounts.change_person(actor=SYSTEM, name=PERSON, roles=[Role.ADMIN], is_active=True)
    else:
        user = accounts.add_person(actor=SYSTEM, name=PERSON, roles=[Role.ADMIN])
    demo.current = launcher = Launcher(listener.url, user.as_caller())

    def ready() -> None:
        launcher.start("tidy", user.as_caller())
        launcher.start_workers()
        link = links.page("sign-in-link", sign_in.make_link(user))
        announce(f"The demo is running. Sign in with this one-time link:\n\n  {link}\n")
        announce("A guide at the top of each page leads you round the loop in five minutes.")
        announce("The agents are scripts that use no model. Their calls and files are real.")
        announce(
            f"It all lives in {settings.WISHUB_DATA_DIR.resolve()}; delete that to start over."
        )
        announce("Press Ctrl-C to stop.")

    server.serve(listener, when_ready=ready, when_stopping=launcher.stop)


def _prepare(person: Caller) -> None:
    for type_id, about in [
        (surveyor.TYPE, f'Scripted demo workers with one job. Try "{surveyor.EXAMPLE}".'),
        (clerk.TYPE, "A scripted demo worker that refunds the orders which the guide makes up."),
    ]:
        if not AgentType.objects.filter(pk=type_id).exists():
            types.define(actor=person, type_id=type_id, description=about)
    for name, unit in (surveyor.SKILL_NAME, surveyor.SKILL), (clerk.SKILL_NAME, clerk.SKILL):
        if not Unit.objects.filter(name=name).exists():
            units.create(actor=person, given=unit)


def _listen(port: int | None) -> server.Listener:
    try:
        return server.Listener("127.0.0.1", 8000 if port is None else port)
    except Unavailable:
        if port is not None:
            raise
        return server.Listener("127.0.0.1", 0)
