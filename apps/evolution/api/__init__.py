from django.urls import path

from apps.evolution.api import evolutions, feedback

urlpatterns = [
    path("evolution/calls", feedback.CallsView.as_view()),
    path("evolution/check", feedback.CheckView.as_view()),
    path("evolution/trigger", evolutions.TriggerView.as_view()),
    path("evolutions", evolutions.EvolutionsView.as_view()),
    path("evolutions/<uuid:evolution_id>", evolutions.EvolutionView.as_view()),
    path("evolutions/<uuid:evolution_id>/candidate", evolutions.CandidateView.as_view()),
    path("evolutions/<uuid:evolution_id>/release", evolutions.ReleaseView.as_view()),
    path("evolutions/<uuid:evolution_id>/cancel", evolutions.CancelView.as_view()),
    path("wisunits/<str:ref>/feedback", feedback.FeedbackView.as_view()),
    path("wisunits/<str:ref>/cases", feedback.CasesView.as_view()),
    path("wisunits/<str:ref>/cases/<int:case_id>", feedback.CaseView.as_view()),
    path("wisunits/<str:ref>/corrections", feedback.CorrectionsView.as_view()),
    path("corrections/<int:correction_id>/case", feedback.CorrectedCaseView.as_view()),
]
