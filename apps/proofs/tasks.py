from celery import shared_task

from apps.core import sweeps
from apps.proofs.services import keys, pruning


@shared_task(name=keys.TASK)
def generate_key() -> None:
    sweeps.attempt(keys.generate)


@shared_task(name="proofs.prune")
def prune() -> None:
    sweeps.attempt(pruning.prune)
