"""Registers the clusters app, and connects its signal receivers."""

from django.apps import AppConfig


class ClustersConfig(AppConfig):
    name = "scheduler_ui.clusters"

    def ready(self) -> None:
        from scheduler_ui.clusters import access_log  # noqa: F401
