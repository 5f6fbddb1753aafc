from django.apps import AppConfig


class EconomyConfig(AppConfig):
    name = "apps.economy"
    label = "economy"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.economy import tasks
        from apps.economy.services import bounties, suggestions
        from apps.notifications import notices
        from apps.notifications.models import Reason
        from apps.search import hooks as search

        notices.awaited[Reason.BOUNTY_CLAIMED] = bounties.awaited
        search.searched.append(suggestions.note_search)
        sweeps.register(tasks.send_due, every=tasks.EVERY_SECONDS)
        sweeps.register(bounties.expire_due, every=10)
        sweeps.register(suggestions.prune, every=600)
