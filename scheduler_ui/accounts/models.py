import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

DEFAULT_TOKEN_DAYS = 365


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class TokenManager(models.Manager["Token"]):
    def issue(self, user: User, *, name: str = "", write: bool = False, days: int = DEFAULT_TOKEN_DAYS) -> str:
        """Returns the secret, which is not stored and cannot be shown again."""
        secret = f"sui_{secrets.token_urlsafe(32)}"
        expiry = timezone.now() + timedelta(days=days)
        self.create(user=user, name=name, write=write, digest=digest_of(secret), hint=secret[:8], expires_at=expiry)
        return secret

    def find(self, secret: str) -> "Token | None":
        usable = self.filter(digest=digest_of(secret), expires_at__gt=timezone.now(), user__is_active=True)
        return usable.select_related("user").first()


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
