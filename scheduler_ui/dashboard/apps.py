"""The Django app that serves the pages."""

from importlib import import_module

from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "scheduler_ui.dashboard"

    def ready(self) -> None:
        # Connects the signal that keeps the example clusters' applications in step with their config.
        import_module("scheduler_ui.dashboard.demo.examples")
