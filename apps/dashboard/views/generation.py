"""Asking the model for a new unit, and following what becomes of it."""

from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse

from apps.core.access import Caller, Role
from apps.core.serializers import parse
from apps.dashboard.pages import done, filled, page, paged, render
from apps.generation import selectors, services
from apps.generation.serializers import GenerateInput, GenerationsQuery
from apps.inference import chat
from apps.runs import selectors as runs
from apps.wisunits import drafts, namespaces
from apps.wisunits.documents import DOMAINS


@page()
def generate(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    run_id = parse(GenerationsQuery, filled(request.GET, "run_id")).get("run_id")
    rights = namespaces.Rights(caller)
    return render(
        request,
        caller,
        "generation/generate.html",
        section="units",
        advice="" if chat.is_set() else chat.advice(),
        run=runs.run(caller, run_id) if run_id else None,
        domains=DOMAINS,
        namespaces=[each.name for each in namespaces.listed(caller) if rights.may_write(each)],
        rows=paged(request, selectors.generations(caller)),
    )


@page(Role.OPERATOR, methods="POST")
def start(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    given = filled(request.POST, "prompt", "run_id", "kind", "namespace", "domain")
    started = services.start(actor=caller, **parse(GenerateInput, given))
    return done(request, reverse("generation", args=[started.pk]))


@page()
def generation(request: HttpRequest, caller: Caller, generation_id: UUID) -> HttpResponseBase:
    found = selectors.generation(caller, generation_id)
    return render(
        request,
        caller,
        "generation/generation.html",
        section="units",
        generation=found,
        version=found.version,
        approval=drafts.request_for(found.version) if found.version else None,
        clearance=selectors.clearance(found),
        duplicates=selectors.lookalikes(caller, found),
    )


urlpatterns = [
    path("generate", generate, name="generate"),
    path("generations", start, name="generation-start"),
    path("generations/<uuid:generation_id>", generation, name="generation"),
]
