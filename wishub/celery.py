from celery import Celery

app = Celery("wishub", task_cls="apps.core.broker:Task")
app.config_from_object("django.conf:settings", namespace="CELERY")
# The current app is kept per thread, and tasks are queued from many.
app.set_default()
