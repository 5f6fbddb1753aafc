from django.urls import path

from apps.scheduling.api import leases, tasks

urlpatterns = [
    path("tasks", tasks.TasksView.as_view()),
    path("tasks/batch", tasks.BatchView.as_view()),
    path("tasks/claim", leases.ClaimView.as_view()),
    path("tasks/<str:task_id>", tasks.TaskView.as_view()),
    path("tasks/<str:task_id>/stream", tasks.StreamView.as_view()),
    path("tasks/<str:task_id>/cancel", tasks.CancelView.as_view()),
    path("tasks/<str:task_id>/retry", tasks.RetryView.as_view()),
    path("tasks/<str:task_id>/resume", tasks.ResumeView.as_view()),
    path("tasks/<str:task_id>/heartbeat", leases.HeartbeatView.as_view()),
    path("tasks/<str:task_id>/complete", leases.CompleteView.as_view()),
    path("tasks/<str:task_id>/fail", leases.FailView.as_view()),
    path("tasks/<str:task_id>/release", leases.ReleaseView.as_view()),
    path("agent-pools", tasks.PoolsView.as_view()),
    path("agents/<str:agent_id>/invoke", tasks.InvokeView.as_view()),
]
