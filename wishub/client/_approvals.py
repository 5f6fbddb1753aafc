"""Answering requests with a person's key, written once for the sync and the async client."""

from typing import Any, Literal, TypedDict

from ._caller import Caller
from ._errors import HubError
from ._link import Link
from ._records import Json
from ._run import without_none
from ._values import check_keywords, exact

Decision = Literal["approve", "reject", "modify"]

_LEADS_TO = {"approve": "approved", "reject": "rejected"}


class Answer(TypedDict, total=False):
    comment: str
    arguments: dict[str, Any]
    """With ``modify``."""
    grant: dict[str, Any]
    """``{"scope": "run"}`` or ``{"hours": N}``."""


async def listed(caller: Caller, link: Link, status: str, kind: str | None) -> list[Json]:
    query = without_none(status=status, kind=kind, limit=100)
    return list((await caller.result(link.submit("approvals.list", query)))["items"])


async def decide(
    caller: Caller, link: Link, approval_id: str, decision: Decision, revision: int, answer: Answer
) -> Json:
    check_keywords("decide", answer, Answer)
    body = {"approval_id": approval_id, "decision": decision, "revision": revision, **answer}
    try:
        return await caller.result(link.submit("approvals.decide", exact(body, "The answer")))
    except HubError as error:
        # Perhaps by this very request, whose first reply was lost.
        if error.code != "already_decided" or decision not in _LEADS_TO:
            raise
        me = await caller.result(link.submit("me", {}))
        own = {"status": _LEADS_TO[decision], "revision": revision, "decided_by": me["name"]}
        if error.details != own:
            raise
    return await caller.result(link.submit("approvals.get", {"approval_id": approval_id}))
