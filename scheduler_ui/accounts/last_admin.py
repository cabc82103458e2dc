"""Tells whether a change to some users would leave the site without an admin."""

from collections.abc import Iterable

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from scheduler_ui.accounts.models import is_linked

ADMIN_FLAGS = {"is_active": True, "is_staff": True, "is_superuser": True}


def needs_no_password(user: User) -> bool:
    return bool(settings.USER_HEADER) or is_linked(user)


def includes_every_admin(users: Iterable[User]) -> bool:
    """Returns whether these users are the only admins who can sign in."""
    able_to_sign_in = {user for user in _lock_admins() if user.has_usable_password() or needs_no_password(user)}
    return bool(able_to_sign_in) and able_to_sign_in <= set(users)


def is_last_with_password(user: User) -> bool:
    """Returns whether this is the only admin who can sign in while the provider is down."""
    return [admin for admin in _lock_admins() if admin.has_usable_password() and not is_linked(admin)] == [user]


@transaction.atomic
def _lock_admins() -> list[User]:
    """Returns the admins, and locks their rows, so that two of them cannot remove each other at the same moment."""
    return list(User.objects.filter(**ADMIN_FLAGS).order_by("pk").select_for_update())
