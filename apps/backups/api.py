from typing import Any

from django.urls import path

from apps.backups import resuming, selectors
from apps.backups.serializers import BackupOutput, PausedByRestoreOutput
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page


class BackupsView(View):
    @route("backups.list", who=Role.ADMIN, query=PageQuery, returns=page_of(BackupOutput))
    def get(self, caller: Caller, limit: int, offset: int) -> Any:
        """The backups that `wishub backup` has written, newest first."""
        return present_page(BackupOutput, selectors.backups(caller), limit=limit, offset=offset)


class PausedView(View):
    @route("backups.paused", who=Role.VIEWER, returns=PausedByRestoreOutput)
    def get(self, caller: Caller) -> Any:
        """How much of what a restore paused is still paused."""
        return present(PausedByRestoreOutput, selectors.paused(caller))


class ResumeView(View):
    @route("backups.resume", who=Role.OPERATOR, returns=PausedByRestoreOutput)
    def post(self, caller: Caller) -> Any:
        """Resume all that a restore paused. What the reply still counts follows shortly."""
        resuming.resume_all(actor=caller)
        return present(PausedByRestoreOutput, selectors.paused(caller))


urlpatterns = [
    path("backups", BackupsView.as_view()),
    path("backups/paused", PausedView.as_view()),
    path("backups/resume", ResumeView.as_view()),
]
