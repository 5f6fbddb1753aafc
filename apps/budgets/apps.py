from django.apps import AppConfig


class BudgetsConfig(AppConfig):
    name = "apps.budgets"
    label = "budgets"

    def ready(self) -> None:
        from apps.budgets import spending
        from apps.runs import hooks

        hooks.shortfall.append(spending.shortfall)
        hooks.spent.append(spending.charge)
