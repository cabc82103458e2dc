"""Registers the accounts app, and connects its signal receivers."""

from django.apps import AppConfig
from django.conf import settings
from django.contrib.auth.signals import user_logged_in
from django.db.models.signals import pre_save


class AccountsConfig(AppConfig):
    name = "scheduler_ui.accounts"

    def ready(self) -> None:
        from scheduler_ui.accounts.disabling import end_access_if_disabled
        from scheduler_ui.accounts.sign_in import reset_session_expiry

        pre_save.connect(end_access_if_disabled, settings.AUTH_USER_MODEL)
        user_logged_in.connect(reset_session_expiry)
