from django.http import HttpResponse
from django.urls import path

urlpatterns = [path("units/<ref>", lambda request, ref: HttpResponse(), name="unit")]
