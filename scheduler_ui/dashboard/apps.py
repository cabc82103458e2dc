"""Connects the example clusters to the signal that keeps their made-up activity in step with their config."""

from importlib import import_module

from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "scheduler_ui.dashboard"

    def ready(self) -> None:
        import_module("scheduler_ui.dashboard.demo")
