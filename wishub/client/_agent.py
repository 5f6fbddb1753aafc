"""What the SDK and the proxy share: announcing tools, starting runs, and conversations."""

import threading
import uuid
from collections.abc import Iterable
from concurrent.futures import Future

from ._caller import Caller
from ._link import Link
from ._proposal import Proposal
from ._records import CallOptions, Json
from ._run import RunState
from ._values import clean_text

MAX_TITLE = 200
MAX_TOOLS_AT_ONCE = 1000


class Definitions:
    """The agent's tool definitions, and which of them the hub has yet to hear."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.Lock()
        self._known: dict[str, Json] = {}
        self._unsent: dict[str, Json] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._known

    def all(self) -> list[Json]:
        return list(self._known.values())

    def add(self, definitions: Iterable[Json]) -> None:
        with self._lock:
            for definition in definitions:
                name = definition["name"]
                if self._known.get(name) != definition:
                    self._known[name] = self._unsent[name] = definition

    async def announce(self, caller: Caller) -> None:
        """Comes before every proposal, so that a changed tool is never judged as the old one."""
        while self._unsent:
            with self._lock:
                batch = list(self._unsent.values())[:MAX_TOOLS_AT_ONCE]
            await caller.result(self._link.submit("tools.announce", {"tools": batch}))
            with self._lock:
                for definition in batch:
                    if self._unsent.get(definition["name"]) is definition:
                        del self._unsent[definition["name"]]


def submit_start(link: Link, title: str, **fields: str) -> Future[Json]:
    return link.submit("runs.start", {"title": clean_text(title, MAX_TITLE), **fields})


class Conversation:
    """Calls that belong to no run of the agent's own. The hub opens and closes runs for them."""

    def __init__(self, link: Link, title: str, *, relative_paths: bool) -> None:
        self.title = title
        self.run: RunState | None = None
        self.link = link
        self._relative_paths = relative_paths
        self._id = uuid.uuid4().hex
        self._lock = threading.Lock()

    async def propose(
        self, caller: Caller, tool: str, arguments: Json, options: CallOptions
    ) -> Proposal:
        for _ in range(2):
            run = await self._open_run(caller)
            proposal = Proposal(run, tool, arguments, options, relative_paths=self._relative_paths)
            try:
                await proposal.open(caller)
            except BaseException:
                proposal.withdraw()
                raise
            # The hub closes an idle run unannounced, and this denial is how we find out.
            denied = proposal.reply is not None and proposal.reply["status"] == "denied"
            if not (denied and run.ended):
                break
        return proposal

    async def _open_run(self, caller: Caller) -> RunState:
        if self.run and not self.run.ended:
            return self.run
        # While a stop holds, this returns the stopped run again.
        reply = await caller.result(submit_start(self.link, self.title, conversation=self._id))
        with self._lock:
            if self.run is None or self.run.run_id != reply["run_id"]:
                previous, self.run = self.run, RunState(self.link, reply)
                for message in previous.take_messages() if previous else ():
                    self.run.tell(message)
            run = self.run
        run.absorb(reply)
        run.raise_if_ended()
        return run
