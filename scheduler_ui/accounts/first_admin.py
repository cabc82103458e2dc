"""The user `admin`, made while there is no other."""

import secrets

from django.contrib.auth.models import User

NEVER_SET = ""


def ensure_admin() -> None:
    if not User.objects.exists():
        User.objects.get_or_create(username="admin", is_staff=True, is_superuser=True, password=NEVER_SET)


def first_password() -> str | None:
    """Gives `admin` a random password, the first time only."""
    ensure_admin()
    admin = User.objects.filter(username="admin", password=NEVER_SET).first()
    if admin is None:
        return None
    password = secrets.token_hex(10)
    admin.set_password(password)
    admin.save()
    return password
