from django.urls import path
from django.views.generic import RedirectView

urlpatterns = [path("system", RedirectView.as_view(pattern_name="home"), name="system")]
