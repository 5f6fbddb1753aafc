"""Taking a call through the gate.

An action's key is the `tool_use_id` of the call that proposed it. Its claim is that of the call
that got its answer, which is another one when a retry has joined it.
"""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from apps.core import crypto, db
from apps.core.errors import Conflict
from apps.core.rows import Lookup
from apps.hooks import builtins, catalogue
from apps.hooks.conversations import Conversation
from apps.runs import selectors
from apps.runs.models import UNCLAIMED, Action, ActionStatus, Run
from apps.runs.services import gate
from apps.safety import storage

_ALIKE = Lookup(
    Action,
    'run_id = %s AND request_digest = %s AND ("key" = %s OR claim = %s OR id = %s'
    " OR (claim = '' AND status IN ('pending', 'approved', 'rejected'))) ORDER BY created_at",
)


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: dict[str, Any]
    resolved_paths: dict[str, str] = field(default_factory=dict)
    # The action that an earlier reply told this call to wait for.
    waiting_for: UUID | None = None


def ask(conversation: Conversation, call: Call) -> Action:
    """The action that answers this call. If it is executing, this call is the one to run it."""
    catalogue.introduce(conversation.actor, call.tool)
    key = call.id
    for earlier in _candidates(conversation, call):
        # A resumed session asks again under the same id, perhaps from another folder.
        if not _is_same_place(earlier, call, _cwd(conversation, call)):
            message = "This id already names a call in another folder, or with other links."
            raise Conflict(message, code="key_conflict")
        action = _propose(conversation, call, earlier.run, earlier.key)
        if not _went_to_another(action, call):
            return action
        # One approval covers one execution, so this call needs a request of its own.
        key = f"{call.id}/{action.pk.hex}"
    action = _propose(conversation, call, conversation.run(), key)
    if action.verdict["code"] == "run_ended":
        # It closed for idleness just as this call came.
        action = _propose(conversation, call, conversation.reopen(), key)
    return ask(conversation, call) if _went_to_another(action, call) else action


def withdraw(conversation: Conversation, call: Call) -> None:
    for action in _candidates(conversation, call):
        is_held = action.status == ActionStatus.EXECUTING and action.claim == call.id
        if is_held or action.status in UNCLAIMED:
            gate.withdraw(actor=conversation.actor, action_id=action.pk, claim=call.id)
            return


def _went_to_another(action: Action, call: Call) -> bool:
    return action.started_at is not None and action.claim != call.id


def _candidates(conversation: Conversation, call: Call) -> list[Action]:
    """The call's own actions, then those of identical calls whose answer nobody has had."""
    if not conversation.runs:
        return []
    # Even if it has ended: a call that was waiting in it must hear so, and not open another.
    run = conversation.runs[0]
    digest = crypto.digest([call.tool, call.arguments])
    claimed, own, joinable = [], [], []
    for action in _ALIKE.all(run.pk, digest, call.id, call.id, call.waiting_for):
        action.run = run
        if action.claim == call.id:
            claimed.append(action)
        elif action.key == call.id or action.pk == call.waiting_for:
            own.append(action)
        elif run.is_open and _is_same_place(action, call, _cwd(conversation, call)):
            joinable.append(action)
    return claimed + own + joinable


def _cwd(conversation: Conversation, call: Call) -> str:
    """An MCP server has a folder of its own, which the event does not name."""
    return conversation.cwd if call.tool in builtins.DEFINITIONS else ""


def _is_same_place(action: Action, call: Call, cwd: str) -> bool:
    shown = storage.hide(cwd, action.run.secrets() | action.secrets())
    return action.cwd in (cwd, shown) and action.resolved_paths() == call.resolved_paths


def _propose(conversation: Conversation, call: Call, run: Run, key: str) -> Action:
    action, _execute = gate.propose(
        actor=conversation.actor,
        run_id=run.pk,
        key=key,
        claim=call.id,
        tool=call.tool,
        arguments=call.arguments,
        cwd=_cwd(conversation, call),
        resolved_paths=call.resolved_paths,
    )
    if action.status == ActionStatus.REJECTED and not action.claim:
        # The model now hears of the rejection, so that a later call is a new request.
        with db.atomic():
            db.change(selectors.locked_action(conversation.actor, action.pk), claim=call.id)
    return action
