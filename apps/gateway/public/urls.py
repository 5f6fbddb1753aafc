from django.urls import path

from apps.gateway.public import views

_INDEX = ".well-known/agent-skills/index.json"

urlpatterns = [
    path(_INDEX, views.listing),
    path(f"skills/<namespace>/{_INDEX}", views.listing),
    # Without the last slash, `npx skills` takes the path for a repository's, and asks GitHub.
    path("skills/<namespace>/", views.listing, name="public-skills"),
    path("skills/<namespace>", views.listing),
    path("skills/<namespace>/<name>.zip", views.archive, {"qualified": False}, "public-skill"),
    path(
        "skills/<namespace>/qualified/<name>.zip",
        views.archive,
        {"qualified": True},
        "public-skill-qualified",
    ),
]
