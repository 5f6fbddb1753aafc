from django.urls import path
from django.views.generic import RedirectView

urlpatterns = [path("system/retention", RedirectView.as_view(pattern_name="home"), name="retention")]
