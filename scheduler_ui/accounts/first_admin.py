"""The user `admin`, made once in a database's life."""

import secrets

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import transaction

from scheduler_ui.accounts.models import FirstStart


@transaction.atomic
def ensure_admin() -> None:
    _, is_first = FirstStart.objects.get_or_create(pk=1)
    if is_first:
        User.objects.get_or_create(username="admin", defaults={"is_staff": True, "is_superuser": True})


def first_password() -> str | None:
    """Gives `admin` a random password, the first time only."""
    ensure_admin()
    unset = User.objects.filter(username="admin", is_superuser=True, password="")
    password = secrets.token_hex(10)
    return password if unset.exists() and unset.update(password=make_password(password)) else None
