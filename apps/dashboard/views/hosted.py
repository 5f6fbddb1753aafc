from django.http import HttpRequest, HttpResponseBase
from django.urls import path

from apps.core.access import Caller
from apps.dashboard.pages import page, render


@page()
def hosted(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    return render(request, caller, "hosted/hosted.html")


urlpatterns = [path("hosted-agent", hosted, name="hosted")]
