from django.urls import path
from django.views.generic import RedirectView

urlpatterns = [path("generate", RedirectView.as_view(pattern_name="units"), name="generate")]
