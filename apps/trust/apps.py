from django.apps import AppConfig


class TrustConfig(AppConfig):
    name = "apps.trust"
    label = "trust"

    def ready(self) -> None:
        from apps.agents import hooks
        from apps.approvals import handlers
        from apps.trust import promotions, services, spot_checks

        handlers.register(promotions.KIND, promotions.Promotion())
        handlers.register(spot_checks.KIND, spot_checks.SpotCheck())
        hooks.level_set.append(services.follow_agent)
        hooks.deactivated.append(services.withdraw_offers)
