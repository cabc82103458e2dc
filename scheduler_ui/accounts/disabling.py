"""Ends a disabled user's tokens and sessions, so that enabling the user again brings none of them back."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session


def end_access_if_disabled(instance: User, **context: Any) -> None:
    """Ends the access of a user who is being saved as disabled, or who has been disabled until now.

    The second case covers users who were disabled without this check, such as by an older release.
    """
    if instance.pk is None:
        return
    if not instance.is_active or User.objects.filter(pk=instance.pk, is_active=False).exists():
        instance.tokens.all().delete()
        delete_sessions(instance)


def delete_sessions(user: User) -> None:
    for session in Session.objects.all():
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()
