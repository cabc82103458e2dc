"""The user `admin`, made while there is no other."""

import secrets

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User


def ensure_admin() -> None:
    if not User.objects.exists():
        User.objects.get_or_create(username="admin", defaults={"is_staff": True, "is_superuser": True})


def first_password() -> str | None:
    """Gives `admin` a random password, the first time only."""
    ensure_admin()
    unset = User.objects.filter(username="admin", is_superuser=True, password="")
    password = secrets.token_hex(10)
    return password if unset.exists() and unset.update(password=make_password(password)) else None
