from collections.abc import Iterable
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.approvals import selectors as approvals
from apps.core import db, payloads
from apps.core.access import Caller, Role
from apps.core.errors import NotFound
from apps.runs.models import RunStatus
from apps.safety import storage
from apps.wisunits import namespaces
from apps.workflows import errors
from apps.workflows.models import Step, Workflow

_DEFINITION = ("definition", "sealed_definition")
_LARGE = (
    *(f"task__{name}" for name in ("data", "sealed_data", "result", "sealed_result")),
    *(f"version__{name}" for name in ("document", "files", "findings")),
    "task__sealed_checkpoint",
)


def workflows(reader: Caller) -> QuerySet[Workflow]:
    """An agent reaches those of which it holds a task, and a person those whose units they read."""
    rows = Workflow.objects.select_related("owner").defer(*_DEFINITION)
    if reader.is_agent:
        held = Step.objects.filter(task__holder=reader.name, task__stage="")
        held = held.exclude(task__run__lease_until__lte=timezone.now())
        return rows.filter(pk__in=held.values("workflow"))
    reader.require(Role.VIEWER)
    if hidden := namespaces.hidden_from(reader):
        closed = Step.objects.filter(workflow=OuterRef("pk"), version__unit__namespace__in=hidden)
        return rows.exclude(Exists(closed))
    return rows


def listed(reader: Caller, *, status: str = "", task_id: str = "") -> QuerySet[Workflow]:
    rows = workflows(reader).filter(Q(status=status) if status else Q())
    if task_id:
        rows = rows.filter(pk__in=Step.objects.filter(task__task_id=task_id).values("workflow"))
    completed = Count("steps", filter=Q(steps__status=Step.Status.COMPLETED))
    counted = rows.annotate(step_count=Count("steps"), completed_count=completed)
    return counted.order_by("-created_at")


def workflow(reader: Caller, workflow_id: str) -> Workflow:
    found = None
    if payloads.is_storable(workflow_id):
        found = workflows(reader).filter(workflow_id=workflow_id).first()
    if found is None:
        message = _("There is no workflow %(id)s.") % {"id": payloads.shorten(workflow_id, 150)}
        raise NotFound(message, code=errors.NOT_FOUND)
    return found


def locked(pk: UUID) -> Workflow:
    return db.locked(Workflow.objects.defer(*_DEFINITION)).get(pk=pk)


def steps(of: Workflow) -> QuerySet[Step]:
    return of.steps.select_related("task__run", "version__unit").defer(*_LARGE)


def ended_unnoticed() -> QuerySet[Step]:
    """Running steps whose task or execution has ended."""
    has_ended = Q(task__finished_at__isnull=False) | Q(execution__finished_at__isnull=False)
    return Step.objects.filter(has_ended, status=Step.Status.RUNNING).order_by()


def waiting_for_people(among: Iterable[Step]) -> set[str]:
    runs = {s.task.run: s.step_id for s in among if s.is_running and s.task and s.task.run}
    if not runs:
        return set()
    asked = set(approvals.pending(run_id__in=[r.pk for r in runs]).values_list("run_id", flat=True))
    held = (RunStatus.PAUSED, RunStatus.TAKEN_OVER)
    return {name for run, name in runs.items() if run.pk in asked or run.status in held}


def secrets(of: Workflow, *more: dict[str, str]) -> dict[str, str]:
    """Those found so far, which are masked wherever they turn up again."""
    found = [storage.secrets_in(of.sealed_definition, context=of.context), *more]
    for step in of.steps.exclude(sealed_result="").defer("result"):
        found.append(storage.secrets_in(step.sealed_result, context=step.context))
    known: dict[str, str] = {}
    for mask, secret in (pair for each in found for pair in each.items()):
        # Each value numbers its own masks, so one mask may stand for two secrets.
        if secret not in known.values():
            known[f"{mask}{len(known)}" if mask in known else mask] = secret
    return known
