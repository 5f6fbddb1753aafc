from django.apps import AppConfig


class PolicyConfig(AppConfig):
    name = "apps.policy"
    label = "policy"

    def ready(self) -> None:
        from apps.agents import hooks
        from apps.approvals import handlers
        from apps.policy import tool_reviews

        handlers.register(tool_reviews.KIND, tool_reviews.ToolReview())
        hooks.unverified_tools_changed.append(tool_reviews.refresh)
        hooks.deactivated.append(tool_reviews.withdraw)
