import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

DEFAULT_TOKEN_DAYS = 365
MAX_TOKEN_DAYS = 3650


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class TokenManager(models.Manager["Token"]):
    def issue(self, user: User, *, name: str = "", write: bool = False, days: int = DEFAULT_TOKEN_DAYS) -> str:
        """Returns the secret, which is not stored and cannot be shown again."""
        if not 1 <= days <= MAX_TOKEN_DAYS:
            raise ValidationError(f"A token lasts from 1 to {MAX_TOKEN_DAYS:,} days.")
        name = Token._meta.get_field("name").clean(name, None)
        secret = f"sui_{secrets.token_urlsafe(32)}"
        expiry = timezone.now() + timedelta(days=days)
        self.create(user=user, name=name, write=write, digest=digest_of(secret), hint=secret[:8], expires_at=expiry)
        return secret

    def find(self, secret: str) -> "Token | None":
        """In SQL, since building this query would take the ORM a third of a small request's time."""
        owners: Iterable[Any] = User.objects.raw(
            "SELECT u.id, u.username, u.is_superuser, t.id AS token_id, t.write"
            " FROM accounts_token t JOIN auth_user u ON u.id = t.user_id"
            " WHERE t.digest = %s AND t.expires_at > %s AND u.is_active",
            [digest_of(secret), timezone.now()],
        )
        return next((Token(pk=row.token_id, user=row, write=bool(row.write)) for row in owners), None)


class Token(models.Model):
    """An API credential. Deleting it revokes it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField("starts with", max_length=8, editable=False)
    write = models.BooleanField(default=False, help_text="May change whatever its owner may change.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    expires_at = models.DateTimeField()

    objects = TokenManager()

    def __str__(self) -> str:
        return f"{self.hint}… {self.name}"


class FirstStart(models.Model):
    """One row: when `admin` was made. It keeps a deleted or renamed `admin` from coming back."""

    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.at)


class SignInAttempt(models.Model):
    """A password tried in the last few minutes, and not found right."""

    address = models.CharField(max_length=100, db_index=True)
    name = models.CharField(max_length=64)  # Hashed.
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.address} at {self.at}"
