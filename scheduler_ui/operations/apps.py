"""Registers the operations app."""

from importlib import import_module

from django.apps import AppConfig
from django.conf import settings


class OperationsConfig(AppConfig):
    name = "scheduler_ui.operations"

    def ready(self) -> None:
        if settings.REDIS_URL:
            import_module("scheduler_ui.clusters.tasks")  # Connects the receiver that sends edits to workers.
