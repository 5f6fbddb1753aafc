from django.urls import path

from apps.runs.api import actions, policy, runs, units

urlpatterns = [
    path("runs", runs.RunsView.as_view()),
    path("runs/<uuid:run_id>", runs.RunView.as_view()),
    path("runs/<uuid:run_id>/actions", actions.ActionsView.as_view()),
    path("runs/<uuid:run_id>/events", runs.EventsView.as_view()),
    path("runs/<uuid:run_id>/units", units.UnitsView.as_view()),
    path("runs/<uuid:run_id>/finish", runs.FinishView.as_view()),
    path("runs/<uuid:run_id>/control", runs.ControlView.as_view()),
    path("runs/<uuid:run_id>/rollback", runs.RollbackView.as_view()),
    path("runs/<uuid:run_id>/review", runs.ReviewView.as_view()),
    path("runs/<uuid:run_id>/watch", runs.WatchView.as_view()),
    path("runs/<uuid:run_id>/questions", runs.QuestionsView.as_view()),
    path("runs/<uuid:run_id>/plan", runs.PlanView.as_view()),
    path("runs/<uuid:run_id>/hand-over", runs.HandOverView.as_view()),
    path("runs/<uuid:run_id>/messages", runs.MessagesView.as_view()),
    path("runs/<uuid:run_id>/messages/acknowledge", runs.AcknowledgeView.as_view()),
    path("actions/<uuid:action_id>", actions.ActionView.as_view()),
    path("actions/<uuid:action_id>/result", actions.ResultView.as_view()),
    path("actions/<uuid:action_id>/withdraw", actions.WithdrawView.as_view()),
    path("actions/<uuid:action_id>/resolve", actions.ResolveView.as_view()),
    path("rules/preview", policy.PreviewView.as_view()),
    path("rules/suggestions", policy.SuggestionsView.as_view()),
    path("halts", policy.HaltsView.as_view()),
]
