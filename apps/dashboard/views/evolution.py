"""A unit's feedback and test cases, and its evolutions."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse

from apps.core import payloads
from apps.core.access import Caller, Role
from apps.core.errors import HubError, Invalid
from apps.core.serializers import Count, Input, parse
from apps.dashboard import evolving
from apps.dashboard.pages import done, filled, page, paged, render, stay
from apps.evolution import selectors, triggers
from apps.evolution import serializers as shapes
from apps.evolution.models import Evolution, Stage
from apps.evolution.services import candidates, cases, course, rollouts, trials, work
from apps.executions.services import can_run
from apps.inference import chat
from apps.verification import services as verification
from apps.wisunits import skill_form
from apps.wisunits.models import Version
from apps.wisunits.namespaces import Rights

_SHOWN = 20
_CANDIDATES_SHOWN = 5
_COMMENTS_SHOWN = 8


class Removal(Input):
    remove = Count()


@page()
def feedback(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    unit = selectors.unit(caller, ref)
    versions = selectors.by_version(unit, _SHOWN)
    corrections = selectors.corrections(caller, version__unit=unit)[:_SHOWN]
    return render(
        request,
        caller,
        "evolution/feedback.html",
        section="units",
        unit=unit,
        may_write=Rights(caller).may_write(unit.namespace),
        running=selectors.under_way(unit.pk),
        versions=versions,
        charts=evolving.charts_of([version for version, _sums in versions]),
        corrections=[evolving.Offer(correction) for correction in corrections],
        cases=selectors.cases(caller, unit),
        triggers=evolving.trigger_sentences(triggers.stated(unit.head.document)),
        fresh=selectors.fresh_feedback(unit.head),
        lineage=selectors.evolutions(caller, unit=unit)[:_SHOWN],
        comments=selectors.comments(unit.head.pk, _COMMENTS_SHOWN),
    )


@page(Role.OPERATOR, methods="POST")
def change_cases(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    if "remove" in request.POST:
        case_id = parse(Removal, filled(request.POST, "remove"))["remove"]
        cases.remove(actor=caller, ref=ref, case_id=case_id)
    else:
        cases.add(actor=caller, ref=ref, **parse(shapes.CaseInput, _written_case(request)))
    return stay(request, reverse("unit-feedback", args=[ref]))


@page(Role.OPERATOR, methods="POST")
def make_case(request: HttpRequest, caller: Caller, correction_id: int) -> HttpResponseBase:
    made = cases.make_case(actor=caller, correction_id=correction_id, **_written_case(request))
    return stay(request, reverse("unit-feedback", args=[made.unit_id]))


@page(Role.OPERATOR, methods="POST")
def evolve(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    why = parse(shapes.EvolutionEndInput, filled(request.POST, "reason"))
    started = course.start(actor=caller, ref=ref, **why)
    work.try_now(started.pk)
    return done(request, reverse("evolution", args=[started.pk]))


@page()
def evolutions(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    rows = paged(request, selectors.evolutions(caller))
    return render(request, caller, "evolution/evolutions.html", section="units", rows=rows)


@page()
def evolution(request: HttpRequest, caller: Caller, evolution_id: UUID) -> HttpResponseBase:
    found = selectors.evolution(caller, evolution_id)
    made = list(found.candidates.select_related("version").order_by("-id")[:_CANDIDATES_SHOWN])
    measured = trials.measured(found) if found.stage == Stage.AWAITING_CANDIDATE else []
    shown = [case for case in measured if not case["is_held_out"]]
    own = next((each.version for each in made if each.version.is_by(caller)), found.base)
    return render(
        request,
        caller,
        "evolution/evolution.html",
        section="units",
        evolution=found,
        may_write=Rights(caller).may_write(found.unit.namespace),
        stages=[choice for choice in Stage.choices if choice[0] != Stage.DONE],
        has_model=chat.is_set(),
        is_busy=work.has_work(found),
        waiting=_reviews_awaited(found),
        records=evolving.rollout_rows(found) if found.stage == Stage.ROLLING_OUT else [],
        candidates=[evolving.Report(each, found.base) for each in made],
        cases=sorted(shown, key=lambda case: bool((case["before"] or {}).get("passed"))),
        held_out=len(measured) - len(shown),
        has_code=can_run(found.base),
        text=_text_of(own),
        comments=selectors.comments(found.base_id, _COMMENTS_SHOWN),
    )


@page(Role.OPERATOR, methods="POST")
def manage(request: HttpRequest, caller: Caller, evolution_id: UUID) -> HttpResponseBase:
    command = request.POST.get("command")
    if command == "release":
        rollouts.finish(actor=caller, evolution_id=evolution_id)
    elif command == "cancel":
        why = parse(shapes.EvolutionEndInput, filled(request.POST, "reason"))
        course.cancel(actor=caller, evolution_id=evolution_id, **why)
    else:
        base = selectors.evolution(caller, evolution_id).base
        updates = _with_text(base, filled(request.POST, "text").get("text", ""))
        given = parse(shapes.CandidateInput, filled(request.POST, "note") | {"updates": updates})
        candidates.submit(actor=caller, evolution_id=evolution_id, **given)
        work.try_now(evolution_id)
    return done(request, reverse("evolution", args=[evolution_id]))


def _reviews_awaited(found: Evolution) -> list[str]:
    candidate = found.candidate
    if found.stage != Stage.VERIFYING or candidate is None or candidate.rows is None:
        return []
    return verification.clearance(candidate.version).waiting


def _written_case(request: HttpRequest) -> dict[str, Any]:
    written = {}
    for name, text in filled(request.POST, "input", "expected").items():
        try:
            written[name] = payloads.loads(text)
        except HubError as error:
            raise Invalid(f"{name}: {error.message}", code=error.code) from None
    return written


def _text_of(version: Version) -> str:
    """What a person edits: the code, a skill's SKILL.md, or else the explanation."""
    document = version.document
    if can_run(version):
        return str(document["layer_1"]["code"]["content"])
    if "skill" in document:
        return skill_form.text_of(document)
    return str(document["layer_3"].get("explanation", ""))


def _with_text(base: Version, text: str) -> dict[str, Any]:
    document = base.document
    if can_run(base):
        layer = document["layer_1"]
        return {"layer_1": layer | {"code": layer["code"] | {"content": text}}}
    if "skill" in document:
        return {"skill_md": text}
    return {"layer_3": document["layer_3"] | {"explanation": text}}


urlpatterns = [
    path("evolutions", evolutions, name="evolutions"),
    path("evolutions/<uuid:evolution_id>", evolution, name="evolution"),
    path("evolutions/<uuid:evolution_id>/manage", manage, name="evolution-manage"),
    path("units/<ref>/feedback", feedback, name="unit-feedback"),
    path("units/<ref>/evolve", evolve, name="unit-evolve"),
    path("units/<ref>/cases", change_cases, name="unit-cases"),
    path("corrections/<int:correction_id>/case", make_case, name="correction-case"),
]
