"""Creates the user `admin`, once in a database's life."""

import secrets

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import transaction

from scheduler_ui.accounts.models import FirstStart


@transaction.atomic
def ensure_admin() -> None:
    """Creates `admin`, with no password yet, unless that has been done before."""
    _, is_first_start = FirstStart.objects.get_or_create(pk=1)
    if is_first_start:
        User.objects.get_or_create(username="admin", defaults={"is_staff": True, "is_superuser": True})


def set_first_password() -> str | None:
    """Gives `admin` a random password and returns it. Returns None if `admin` has had a password before."""
    ensure_admin()
    without_password = User.objects.filter(username="admin", is_superuser=True, password="")
    if not without_password.exists():  # Checked first, because hashing is slow.
        return None
    password = secrets.token_hex(10)
    is_updated = without_password.update(password=make_password(password))
    return password if is_updated else None
