"""Finding and reading units."""

from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.db.models import Avg, Count
from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.core import downloads, limits
from apps.core.access import Caller
from apps.core.serializers import parse
from apps.dashboard import markdown, picture
from apps.dashboard.pages import done, filled, page, paged, render
from apps.domains import units as packed
from apps.executions import declared
from apps.executions import selectors as executions
from apps.runs import selectors as runs
from apps.search import services as search
from apps.verification import clearing
from apps.wisunits import (
    comparing,
    documents,
    drafts,
    edges,
    exporting,
    graph,
    hooks,
    namespaces,
    selectors,
)
from apps.wisunits.api.inputs import ExportQuery, Filters
from apps.wisunits.models import LIVE, State, Status, Unit, Version

_LARGEST_SHOWN = 512 * 1024


@page()
def units(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    filters = parse(Filters, filled(request.GET, "namespace", "kind", "domain", "tags"))
    query, status = request.GET.get("query", "").strip()[:1000], request.GET.get("status", "")
    status = status if status in Status.values else Status.PUBLISHED
    found = None
    if query:
        wanted = request.GET.get("page", "")
        number = max(1, int(wanted[:6])) if wanted.isdecimal() else 1
        offset = (number - 1) * limits.PAGE_SIZE
        found = search.search(caller, query, limit=limits.PAGE_SIZE, offset=offset, **filters)
        rows: Any = Paginator(range(found.total), limits.PAGE_SIZE).get_page(number)
        rows.object_list = [hit.unit for hit in found.hits]
    else:
        rows = paged(
            request, selectors.units(caller, status=status, **filters).order_by("-updated_at")
        )
    return render(
        request,
        caller,
        "units/units.html",
        rows=rows,
        query=query,
        is_filtered=bool(query or filters) or status != Status.PUBLISHED,
        found=found,
        meaning=search.status(),
        namespaces=namespaces.listed(caller),
        domains=documents.DOMAINS,
        statuses=Status.choices,
    )


@page()
def unit(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    found = selectors.stored(caller, ref)
    if found.merged_into_id and "merged" not in request.GET:
        message = _("%(name)s was merged into this unit.") % {"name": found.name}
        return done(request, reverse("unit", args=[found.merged_into_id]), message)
    version = selectors.version(caller, found, request.GET.get("version"))
    words = version.document["layer_3"]
    history = found.versions.exclude(state=State.DISCARDED).defer("document", "files")
    is_served = found.status == Status.PUBLISHED

    def file_url(name: str) -> str | None:
        query = urlencode({"path": name, "version": version.pk})
        return f"{reverse('unit-file', args=[found.pk])}?{query}" if name in version.files else None

    return render(
        request,
        caller,
        "units/unit.html",
        **_about(caller, found, version),
        words=words,
        **hooks.disclaimer_of(version.document),
        path_packs=list(packed.path_packs(version.document)),
        body=markdown.render(_without_title(words), file_url),
        # The rendered text leaves out files, and Markdown that only a model would read.
        changes=comparing.compare(version.base, version) if version.state == State.DRAFT else None,
        history=history.prefetch_related("reviews")[:8],
        clearance=clearing.clearance(version) if version.state in clearing.UNPUBLISHED else None,
        approval=drafts.request_for(version),
        missing=edges.missing_dependencies(found, version.document),
        duplicates=hooks.duplicates_of(caller, [found]).get(found.pk, []) if is_served else [],
        picture=picture.draw(graph.neighbours(caller, found)),
        rating=version.ratings.aggregate(mean=Avg("score"), count=Count("pk")),
        is_runnable=declared.can_run(version) or bool(declared.scripts_of(version)),
        executions=executions.listed(caller, unit=found)[:3],
        loads=runs.loads_of(found)[:5],
        comments=version.ratings.exclude(comment="")[:3],
    )


@page()
def compare(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    found = selectors.unit(caller, ref)
    new = selectors.version(caller, found, request.GET.get("new"))
    old = (
        selectors.version(caller, found, wanted) if (wanted := request.GET.get("old")) else new.base
    )
    versions = found.versions.defer("document", "files")
    return render(
        request,
        caller,
        "units/compare.html",
        **_about(caller, found, new),
        old=old,
        changes=comparing.compare(old, new),
        choices=versions[:200],
        rows=paged(request, versions.prefetch_related("reviews")),
    )


@page()
def file(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    found, name = selectors.stored(caller, ref), request.GET.get("path", "")
    version = selectors.version(caller, found, request.GET.get("version"))
    content = exporting.file(version, name, original="original" in request.GET)
    if "download" in request.GET:
        return downloads.attachment(name, content)
    try:
        text = content.decode() if len(content) <= _LARGEST_SHOWN and b"\0" not in content else None
    except UnicodeDecodeError:
        text = None
    facts = {"path": name, "text": text, "entry": version.files.get(name), "size": len(content)}
    return render(request, caller, "units/file.html", **_about(caller, found, version), **facts)


@page()
def export(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    options = parse(ExportQuery, filled(request.GET, "version", "layout"))
    name, content = exporting.archive(caller, ref, **options)
    suffix = "skill" if options["layout"] == "folder" else "zip"
    return downloads.attachment(f"{name}.{suffix}", content, "application/zip")


def _about(caller: Caller, found: Unit, version: Version) -> dict[str, Any]:
    return {
        "unit": found,
        "version": version,
        "is_live": found.status in LIVE,
        "is_current": version.pk == found.current_id,
        "may_write": namespaces.Rights(caller).may_write(found.namespace),
    }


def _without_title(words: dict[str, str]) -> str:
    first, _break, rest = words.get("explanation", "").partition("\n")
    return rest if first.strip() == f"# {words['title']}" else words.get("explanation", "")


urlpatterns = [
    path("units", units, name="units"),
    path("units/<ref>", unit, name="unit"),
    path("units/<ref>/compare", compare, name="unit-compare"),
    path("units/<ref>/file", file, name="unit-file"),
    path("units/<ref>/export", export, name="unit-export"),
]
