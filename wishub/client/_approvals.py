"""Answering requests with a person's key, written once for the sync and the async client."""

from typing import Any, Literal, TypedDict

from ._caller import Caller
from ._link import Link
from ._records import Json
from ._run import without_none
from ._values import check_keywords, exact

Decision = Literal["approve", "reject", "modify"]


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
    return await caller.result(link.submit("approvals.decide", exact(body, "The answer")))
