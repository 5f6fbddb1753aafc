"""What every page shares: sign-in, roles, errors, paging, and the way a form's reply moves on."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import shortcuts
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRedirect
from rest_framework.exceptions import ValidationError

from apps.accounts.models import User
from apps.approvals import eligibility
from apps.backups import selectors as backups
from apps.core import counting, limits
from apps.core.access import Caller, Role
from apps.core.errors import HubError
from apps.core.failures import explain
from apps.dashboard import demo
from apps.dashboard.views import errors
from apps.runs.models import Halt

View = Callable[..., HttpResponseBase]


def page(role: Role = Role.VIEWER, *, methods: str = "GET") -> Callable[[View], View]:
    """The view gets the signed-in person as its second argument."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **path: Any) -> HttpResponseBase:
            if not isinstance(request.user, User):
                if _from_htmx(request):
                    return HttpResponseClientRedirect(reverse("sign-in"))
                return redirect_to_login(request.get_full_path())
            if (request.method or "").replace("HEAD", "GET") not in methods.split():
                return HttpResponseNotAllowed(methods.split())
            caller = request.user.as_caller()
            try:
                caller.require(role)
                response = view(request, caller, **path)
            except (HubError, ValidationError) as error:
                response = errors.show(request, explain(error))
            add_never_cache_headers(response)
            return response

        return guarded

    return decorate


def render(request: HttpRequest, caller: Caller, template: str, **context: Any) -> HttpResponse:
    frame = {
        "section": template.partition("/")[0],
        "waiting_count": eligibility.waiting_for(caller).count,
        "is_operator": caller.has(Role.OPERATOR),
        "is_admin": caller.has(Role.ADMIN),
        "halts": Halt.objects.all(),
        "restored": backups.unsettled(),
        "demo": demo.current,
        # A background refresh must leave flash messages for the page that they are meant for.
        "refreshing": "X-Refresh" in request.headers,
    }
    return shortcuts.render(request, template, frame | context)


def done(request: HttpRequest, to: str, message: str = "") -> HttpResponseBase:
    """A form succeeded, and the person goes to another page or loads this one afresh."""
    if message:
        messages.success(request, message)
    return HttpResponseClientRedirect(to) if _from_htmx(request) else shortcuts.redirect(to)


def stay(request: HttpRequest, fallback: str) -> HttpResponseBase:
    """A form succeeded, and its page's live regions show the result."""
    return HttpResponse(status=204) if _from_htmx(request) else shortcuts.redirect(fallback)


def base_url(request: HttpRequest) -> str:
    """The hub's address, for commands that the reader will paste."""
    return settings.WISHUB_PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def filled(values: Any, *names: str) -> dict[str, Any]:
    """The named fields of a form or query that are not empty."""
    return {name: values[name].replace("\r\n", "\n") for name in names if values.get(name)}


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def paged(request: HttpRequest, rows: QuerySet[Any]) -> Page[Any]:
    return Paginator(rows, limits.PAGE_SIZE).get_page(request.GET.get("page"))


def paged_history(request: HttpRequest, rows: QuerySet[Any]) -> Page[Any]:
    """For a list that grows for ever, and so is not counted to its end."""
    try:
        number = min(max(1, int(request.GET.get("page", 1))), limits.MAX_INTEGER)
    except ValueError:
        number = 1
    return _History(rows, offset=(number - 1) * limits.PAGE_SIZE).get_page(number)


class _History(Paginator):  # type: ignore[type-arg]
    def __init__(self, rows: QuerySet[Any], *, offset: int) -> None:
        super().__init__(rows, limits.PAGE_SIZE)
        total = counting.count(rows, offset=offset)
        self.count = total.number
        self.pages = counting.Total(self.num_pages, total.is_capped)


def _from_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers
