from django.urls import path
from django.views.generic import RedirectView

home = RedirectView.as_view(url="/")
urlpatterns = [
    path("sign-in", home, name="sign-in"),
    path("set-up/<token>", home, name="set-up"),
    path("inbox/<uuid:approval_id>", home, name="request"),
    path("runs/<uuid:run_id>", home, name="run"),
]
