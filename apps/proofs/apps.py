from django.apps import AppConfig


class ProofsConfig(AppConfig):
    name = "apps.proofs"
    label = "proofs"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.proofs import selectors, tasks
        from apps.proofs.services import keys
        from apps.trust import promotions

        promotions.proved.append(selectors.evidence)
        # Only for a message that was lost or a worker that died.
        sweeps.register(keys.send_due, every=120)
        sweeps.register_task(tasks.prune, every=3600)
