from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore

from apps.accounts import sign_in, tokens


@shared_task(name="accounts.forget_expired")
def forget_expired() -> None:
    SessionStore.clear_expired()
    sign_in.forget_expired()
    tokens.forget_expired()
