"""The hub's side of the demo: a person to sign in as, and processes for the scripted agents."""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

from django.conf import settings

from apps.accounts import services as accounts
from apps.accounts import sign_in
from apps.accounts.models import User
from apps.agents import services as agents
from apps.agents import tools, types
from apps.agents.models import Agent, AgentKey, AgentType, Level
from apps.core import db, links
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Unavailable
from apps.dashboard import demo
from apps.runs.models import OPEN, Halt, Run, RunStatus
from apps.runs.services import halts, lifecycle
from apps.wisunits import services as units
from apps.wisunits.models import Unit
from wishub import server
from wishub.demo import agent, archivist, clerk, scratch, surveyor

PERSON = "demo"

_FILING = {
    "ten": ["--runs", "10"],
    "purge": ["--runs", "1", "--purge"],
    "sloppy": ["--runs", "1", "--sloppy"],
}
_REFUNDING = {"refunds": ["--refunds", "3"], "quotes": ["--quotes"]}


class Player:
    """One scripted agent: its registration, its folder and its processes."""

    def __init__(self, script: Any, agent_id: str, folder: str, url: str) -> None:
        self.agent_id, self.folder = agent_id, (settings.WISHUB_DATA_DIR / folder).resolve()
        self._script, self._url = script, url
        self._processes: list[subprocess.Popen[bytes]] = []
        atexit.register(self.kill)

    def connect(self, person: Caller, name: str, level: Level, kind: str = "python") -> None:
        """Do what an operator does on the connect screen."""
        agent_id, workspaces = self.agent_id, [str(self.folder)]
        if Agent.objects.filter(pk=agent_id).exists():
            agents.change(actor=person, agent_id=agent_id, workspaces=workspaces, is_active=True)
            for old in AgentKey.objects.filter(agent=agent_id, revoked_at=None):
                agents.revoke_key(actor=person, agent_id=agent_id, key_id=old.pk)
            self._key = agents.issue_key(actor=person, agent_id=agent_id)[1]
        else:
            fields: dict[str, Any] = {"name": name, "type": kind, "workspaces": workspaces}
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
        self._tidier = Player(agent, "demo-tidier", "shared-folder", url)
        self._tidier.connect(person, "Folder tidier (scripted demo)", Level.CONFIRM)
        self._archivist = Player(archivist, "demo-archivist", "invoices", url)
        self._archivist.connect(person, "Invoice archivist (scripted demo)", Level.APPROVE)
        self._clerk = Player(clerk, "demo-clerk", "refunds", url)
        self._clerk.connect(person, "Refund clerk (scripted demo)", Level.APPROVE)
        _prepare(person)
        self._surveyors = [Player(surveyor, f"demo-surveyor-{n}", "records", url) for n in (1, 2)]
        for number, player in enumerate(self._surveyors, 1):
            name = f"Surveyor {number} (scripted demo)"
            player.connect(person, name, Level.CONFIRM, surveyor.TYPE)
        halts.release(actor=person)
        self.folder = self._tidier.folder

    def start_workers(self) -> None:
        scratch.fill(self._surveyors[0].folder)
        for player in self._surveyors:
            player.start("--attached")

    def stop(self) -> None:
        for player in self._tidier, self._archivist, self._clerk, *self._surveyors:
            player.kill()

    def start(self, scene: str) -> None:
        cast = dict.fromkeys(_FILING, self._archivist) | dict.fromkeys(_REFUNDING, self._clerk)
        player = cast.get(scene, self._tidier)
        if Halt.on(player.agent_id) or not Agent.objects.get(pk=player.agent_id).is_active:
            raise Conflict("This demo agent is stopped or deactivated. Allow it to run first.")
        with self._lock:
            if player is self._tidier:
                player.end()
                scratch.fill(player.folder)
            player.start(*(_FILING | _REFUNDING).get(scene, []))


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
        launcher.start("tidy")
        launcher.start_workers()
        link = links.page("sign-in-link", sign_in.make_link(user))
        announce(f"The demo is running. Sign in with this one-time link:\n\n  {link}\n")
        announce(f"A scripted agent is tidying {launcher.folder}.")
        announce(f'Two workers wait for a task. Try "{surveyor.EXAMPLE}" on the Tasks page.')
        announce("Press Ctrl-C to stop.")

    server.serve(listener, when_ready=ready, when_stopping=launcher.stop)


def _prepare(person: Caller) -> None:
    if not AgentType.objects.filter(pk=surveyor.TYPE).exists():
        about = f'Scripted demo workers with one job. Try "{surveyor.EXAMPLE}".'
        types.define(actor=person, type_id=surveyor.TYPE, description=about)
    for name, unit in (surveyor.SKILL_NAME, surveyor.SKILL), (clerk.UNIT_NAME, clerk.UNIT):
        if not Unit.objects.filter(name=name).exists():
            units.create(actor=person, given=unit)


def _listen(port: int | None) -> server.Listener:
    try:
        return server.Listener("127.0.0.1", 8000 if port is None else port)
    except Unavailable:
        if port is not None:
            raise
        return server.Listener("127.0.0.1", 0)
