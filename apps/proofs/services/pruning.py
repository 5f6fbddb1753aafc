from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from apps.core import db
from apps.proofs.models import Credential, Proof

_BATCH = 500


def prune() -> None:
    """The audit log keeps what was issued and what was answered."""
    now = timezone.now()
    old = now - timedelta(days=settings.WISHUB_HISTORY_DAYS)
    for spare in (
        Credential.objects.filter(issued_at=None, expires_at__lt=now),
        Credential.objects.filter(expires_at__lt=old),
        Proof.objects.filter(answered_at=None, expires_at__lt=now),
        Proof.objects.filter(answered_at__lt=old),
    ):
        while ids := list(spare.order_by().values_list("pk", flat=True)[:_BATCH]):
            with db.atomic():
                spare.filter(pk__in=ids).delete()
