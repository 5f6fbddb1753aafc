"""The model without a task: for trying a skill out, and for a second opinion on a score."""

import logging
from typing import Any

from django.db.models import QuerySet

from apps.core import payloads
from apps.inference import chat
from apps.scheduling import scoring
from apps.scheduling.models import Stage, Status, Task
from apps.scheduling.services import submitting

logger = logging.getLogger(__name__)

_READ_OF_A_TASK = 8000


def answer(prompt: str, *, skill: str = "", model: str = "") -> chat.Reply:
    """Answer with this skill's text as instructions. No tool is offered and nothing is stored."""
    system = "Do what the user asks. You have no tools."
    if skill:
        system += f" Follow these instructions:\n\n{skill}"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    return chat.complete(messages, model=model)


def unscored() -> QuerySet[Task]:
    return Task.objects.filter(status=Status.PENDING, stage=Stage.SCORING).order_by("pk")


def score(pk: int) -> None:
    """The model reads the masked task. If it fails, the task goes on with the score that it has."""
    if (task := unscored().filter(pk=pk).first()) is None:
        return
    try:
        opinion = _opinion_of(task)
    except chat.ChatError as error:
        logger.warning("The model did not score task %s. %s", task.task_id, error)
        opinion = {}
    reasons = [
        scoring.Reason(name, int(said["points"]), scoring.BY_MODEL, {"why": said["why"]})
        for name, said in opinion.items()
        if said["points"] > task.score.dimensions[name]
    ]
    submitting.rescore(task_id=task.task_id, reasons=reasons)


def _opinion_of(task: Task) -> dict[str, Any]:
    scale = "\n".join(
        f"{name}: " + " ".join(f"{points} = {text}" for points, text in enumerate(meanings))
        for name, meanings in scoring.MEANINGS.items()
    )
    system = f"Rate how risky the user's task is, on five scales. Do not do the task.\n{scale}"
    told = f"{task.title}\n{payloads.gist(task.data, _READ_OF_A_TASK)}"
    each = chat.record(why={"type": "string", "maxLength": 200}, points={"enum": [0, 1, 2]})
    messages = [{"role": "system", "content": system}, {"role": "user", "content": told}]
    schema = chat.record(**dict.fromkeys(scoring.DIMENSIONS, each))
    return dict(payloads.storable(chat.complete(messages, schema=schema).value))
