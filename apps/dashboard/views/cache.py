from django.http import HttpRequest, HttpResponseBase
from django.urls import path

from apps.cache import services
from apps.core.access import Caller
from apps.dashboard import charts
from apps.dashboard.pages import page, render


@page()
def cache(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    figures = services.figures(caller)
    rows = [
        {
            "of": level,
            "rate": None if level.hit_rate is None else charts.figure(100 * level.hit_rate),
            "hits": charts.figure(level.hits),
            "misses": charts.figure(level.misses),
        }
        for level in figures["levels"]
    ]
    return render(request, caller, "units/cache.html", rows=rows, **figures)


urlpatterns = [path("cache", cache, name="cache")]
