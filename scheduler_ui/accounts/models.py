"""API tokens, identities at a sign-in provider, the record of the first start, and recent sign-in attempts."""

import hashlib
import secrets
from base64 import urlsafe_b64encode
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import connection, models, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

DEFAULT_TOKEN_DAYS = 365
MAX_TOKEN_DAYS = 3650
MAX_PROVIDER_TOKEN_DAYS = 30  # A provider does not tell us when it removes a user.
# In SQL, since building this query would take the ORM a third of a small request's time.
FIND_TOKEN = """
    SELECT t.id, t.write, u.id, u.is_superuser, u.username
    FROM accounts_token t JOIN auth_user u ON u.id = t.user_id
    WHERE t.digest = %s AND t.expires_at > %s AND u.is_active
"""


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def is_linked(user: User) -> bool:
    """Returns whether the account has an identity at the site's provider, which is then its only way to sign in."""
    return user.identities.filter(issuer=settings.OIDC_ISSUER).exists()


def max_token_days(user: User) -> int:
    return MAX_PROVIDER_TOKEN_DAYS if user.identities.exists() else MAX_TOKEN_DAYS


def default_token_days(user: User) -> int:
    return min(DEFAULT_TOKEN_DAYS, max_token_days(user))


def _derive_secret(seed: str, created_at: datetime) -> str:
    """Returns a token's secret. Deriving it again takes both the seed, which is never stored, and the secret key."""
    signature = salted_hmac("scheduler-ui token", f"{seed} {created_at.isoformat()}", algorithm="sha256").digest()
    return "sui_" + urlsafe_b64encode(signature).decode().rstrip("=")


class TokenManager(models.Manager["Token"]):
    def issue(self, user: User, *, name: str = "", write: bool = False, days: int | None = None, seed: str = "") -> str:
        """Creates a token and returns its secret, which is not stored."""
        if days is None:
            days = default_token_days(user)
        if not 1 <= days <= max_token_days(user):
            raise ValidationError(f"A token of {user} lasts from 1 to {max_token_days(user):,} days.")
        now = timezone.now()
        secret = _derive_secret(seed or secrets.token_urlsafe(), now)
        self.create(
            user=user,
            name=Token._meta.get_field("name").clean(name, None),
            write=write,
            digest=digest_of(secret),
            hint=secret[:8],
            created_at=now,
            expires_at=now + timedelta(days=days),
        )
        return secret

    @transaction.atomic
    def issue_once(self, user: User, form_id: str, *, name: str, write: bool, days: int) -> str:
        """Creates a token for a form. If a reload or a double click sends the form again, returns the same secret."""
        User.objects.select_for_update().get(pk=user.pk)  # The second click waits here for the first.
        seed = f"{form_id} {user.pk} {write} {days} {name}"
        for token in self.filter(user=user, name=name, expires_at__gt=timezone.now()):
            secret = _derive_secret(seed, token.created_at)
            if digest_of(secret) == token.digest:
                return secret
        return self.issue(user, name=name, write=write, days=days, seed=seed)

    def find(self, secret: str) -> "Token | None":
        """Returns the token with this secret, unless it has expired or its user is disabled."""
        with connection.cursor() as cursor:
            cursor.execute(FIND_TOKEN, [digest_of(secret), connection.ops.adapt_datetimefield_value(timezone.now())])
            row = cursor.fetchone()
        if row is None:
            return None
        token_id, write, user_id, is_superuser, username = row
        # Django loads the user's other fields if they are ever read.
        user = User.from_db("default", ["id", "is_superuser", "username"], [user_id, bool(is_superuser), username])
        return Token(pk=token_id, user=user, write=bool(write))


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


class Identity(models.Model):
    """Says which user of an OpenID Connect provider signs in to an account."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=255)
    subject = models.CharField(max_length=255, help_text="The provider's id for the user, which is its claim sub.")

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_for_an_identity")]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


class FirstStart(models.Model):
    """The time at which `admin` was created. This one row keeps a deleted or renamed `admin` from coming back."""

    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.at)


class SignInAttempt(models.Model):
    """A recent sign-in that failed, or whose password is still being checked."""

    address = models.CharField(max_length=100, db_index=True)
    name = models.CharField(max_length=64)  # Hashed.
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.address} at {self.at}"
