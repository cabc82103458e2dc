from celery import Celery

from scheduler_ui.folders import prepare_process

prepare_process()
app = Celery("scheduler_ui", include=["scheduler_ui.clusters.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
