"""The hub's side of the demo: a person to sign in as, and a process for the scripted agent."""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable

from django.conf import settings

from apps.accounts import services as accounts
from apps.accounts import sign_in
from apps.accounts.models import User
from apps.agents import services as agents
from apps.agents import tools
from apps.agents.models import Agent, AgentKey, Level
from apps.core import links
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Unavailable
from apps.dashboard import demo
from apps.runs.models import OPEN, Run
from apps.runs.services import control
from wishub import server
from wishub.demo import agent as script
from wishub.demo import scratch

PERSON = "demo"
AGENT = "demo-tidier"


class Launcher:
    def __init__(self, url: str, person: Caller) -> None:
        self.folder = (settings.WISHUB_DATA_DIR / "shared-folder").resolve()
        self._url, self._person = url, person
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._key = self._connect()
        atexit.register(self._end)

    def start(self) -> None:
        with self._lock:
            if not Agent.objects.get(pk=AGENT).is_active:
                raise Conflict("The demo agent is deactivated. Activate it on its page.")
            self._end()
            for run in Run.objects.filter(agent=AGENT, status__in=OPEN):
                why = "The demo started again."
                control.command(actor=SYSTEM, run_id=run.pk, command="stop", message=why)
            scratch.fill(self.folder)
            self._process = subprocess.Popen(
                [sys.executable, "-m", script.__name__, str(self.folder)],
                env=os.environ | {"WISHUB_URL": self._url, "WISHUB_KEY": self._key},
                cwd=settings.WISHUB_DATA_DIR,
                stdout=subprocess.DEVNULL,
                # Ctrl-C is for the hub, which then ends the agent itself.
                start_new_session=True,
            )

    def _connect(self) -> str:
        """Do what an operator does on the connect screen."""
        workspaces = [str(self.folder)]
        if Agent.objects.filter(pk=AGENT).exists():
            agents.change(actor=self._person, agent_id=AGENT, workspaces=workspaces, is_active=True)
            for old in AgentKey.objects.filter(agent=AGENT, revoked_at=None):
                agents.revoke_key(actor=self._person, agent_id=AGENT, key_id=old.pk)
            key = agents.issue_key(actor=self._person, agent_id=AGENT)[1]
        else:
            key = agents.register(
                actor=self._person,
                agent_id=AGENT,
                name="Folder tidier (scripted demo)",
                type="python",
                workspaces=workspaces,
                level=Level.CONFIRM,
            )[1]
        tools.announce(
            actor=self._person, agent_id=AGENT, definitions=script.definitions(self.folder)
        )
        tools.verify(actor=self._person, agent_id=AGENT)
        return key

    def _end(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()


def serve(port: int | None, *, announce: Callable[[str], object]) -> None:
    listener = _listen(port)
    if User.objects.filter(username=PERSON).exists():
        user = accounts.change_person(actor=SYSTEM, name=PERSON, roles=[Role.ADMIN], is_active=True)
    else:
        user = accounts.add_person(actor=SYSTEM, name=PERSON, roles=[Role.ADMIN])
    demo.current = launcher = Launcher(listener.url, user.as_caller())

    def ready() -> None:
        launcher.start()
        link = links.page("sign-in-link", sign_in.make_link(user))
        announce(f"The demo is running. Sign in with this one-time link:\n\n  {link}\n")
        announce(f"A scripted agent is tidying {launcher.folder}. Press Ctrl-C to stop.")

    server.serve(listener, when_ready=ready)


def _listen(port: int | None) -> server.Listener:
    try:
        return server.Listener("127.0.0.1", 8000 if port is None else port)
    except Unavailable:
        if port is not None:
            raise
        return server.Listener("127.0.0.1", 0)
