"""Encrypts passwords, tokens and receivers' addresses with the site's secret key, which no database holds."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac
from msgspec.structs import replace

from scheduler_ui.schedulers.live import Credentials, SchedulerUnreachable

SECRETS = ("password", "token")


class CredentialsUnreadable(SchedulerUnreachable):
    """The credentials were encrypted with another secret key than this process has."""


def encrypt(credentials: Credentials) -> Credentials:
    """Returns a copy whose password and token are encrypted."""
    encrypted = {name: encrypt_secret(secret) for name, secret in secrets_in(credentials).items()}
    return replace(credentials, **encrypted)


def encrypt_secret(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode()


def decrypt_secret(encrypted: str) -> str | None:
    """Returns the plain text, or None if it was encrypted with another secret key."""
    try:
        return _fernet().decrypt(encrypted).decode()
    except InvalidToken:
        return None


def decrypt(credentials: Credentials) -> Credentials:
    """Returns a copy whose password and token are plain text again."""
    encrypted = secrets_in(credentials)
    plain = {name: decrypt_secret(secret) for name, secret in encrypted.items()}
    if None in plain.values():
        raise CredentialsUnreadable(
            f"The cluster's {' and '.join(encrypted)} cannot be decrypted with this secret key. "
            "Enter it again in the admin, or give every process the SCHEDULER_UI_SECRET_KEY that it was saved with."
        )
    return replace(credentials, **plain)


def secrets_in(credentials: Credentials) -> dict[str, str]:
    """Returns the password and the token by name, leaving out an empty one."""
    return {name: getattr(credentials, name) for name in SECRETS if getattr(credentials, name)}


def _fernet() -> Fernet:
    key = salted_hmac("scheduler-ui cluster credentials", "", algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(key))
