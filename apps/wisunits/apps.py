from django.apps import AppConfig


class WisUnitsConfig(AppConfig):
    name = "apps.wisunits"
    label = "wisunits"

    def ready(self) -> None:
        from apps.approvals import handlers
        from apps.wisunits import drafts

        handlers.register(drafts.KIND, drafts.DraftApproval())
