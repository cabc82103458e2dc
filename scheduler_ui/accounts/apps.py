"""Registers the accounts app, and connects its signal receiver."""

from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import pre_save


class AccountsConfig(AppConfig):
    name = "scheduler_ui.accounts"

    def ready(self) -> None:
        from scheduler_ui.accounts.disabling import end_access_if_disabled

        pre_save.connect(end_access_if_disabled, settings.AUTH_USER_MODEL)
