from django.urls import path

from apps.wisunits.api import files, graph, integrity, migrations, namespaces, units

urlpatterns = [
    path("wisunits", units.UnitsView.as_view()),
    path("wisunits/<str:ref>", units.UnitView.as_view()),
    path("wisunits/<str:ref>/versions", units.VersionsView.as_view()),
    path("wisunits/<str:ref>/compare", units.CompareView.as_view()),
    path("wisunits/<str:ref>/rollback", units.RollbackView.as_view()),
    path("wisunits/<str:ref>/restore", units.RestoreView.as_view()),
    path("wisunits/<str:ref>/merge", units.MergeView.as_view()),
    path("wisunits/<str:ref>/ratings", units.RatingsView.as_view()),
    path("wisunits/<str:ref>/drafts/<uuid:draft_id>", units.DraftView.as_view()),
    path("wisunits/<str:ref>/drafts/<uuid:draft_id>/publish", units.PublishView.as_view()),
    path("wisunits/<str:ref>/export", files.ExportView.as_view()),
    path("wisunits/<str:ref>/file", files.FileView.as_view()),
    path("skills/import", files.ImportView.as_view()),
    path("namespaces", namespaces.NamespacesView.as_view()),
    path("namespaces/<str:namespace>", namespaces.NamespaceView.as_view()),
    *graph.urlpatterns,
    *integrity.urlpatterns,
    *migrations.urlpatterns,
]
