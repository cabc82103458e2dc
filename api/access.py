"""Authenticates API tokens, and keeps read-only ones from changing anything."""

from base64 import b64decode
from typing import Any

from django.contrib.auth.models import User
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from scheduler_ui.accounts.models import Token


class TokenAuthentication(BaseAuthentication):
    """Accepts a token as a Bearer token or as a Basic password. Basic can only read, because browsers resend it."""

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
        scheme = scheme.lower()
        if scheme not in ("bearer", "basic"):
            return None
        secret = _basic_password(credentials) if scheme == "basic" else credentials.strip()
        token = Token.objects.find(secret)
        if token is None:
            raise AuthenticationFailed("This token is unknown, expired or revoked.")
        if scheme == "basic":
            token.write = False
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return 'Bearer realm="Scheduler UI"'


def _basic_password(encoded: str) -> str:
    try:
        return b64decode(encoded).decode().partition(":")[2]
    except ValueError:
        return ""


class TokenAllows(BasePermission):
    """Requires a signed-in user and, for a change made with a token, a token that may write."""

    message = "This needs a token that was created with --write, sent as a Bearer token."

    def has_permission(self, request: Request, view: Any) -> bool:
        may_write = not isinstance(request.auth, Token) or request.auth.write
        return request.user.is_authenticated and (request.method in SAFE_METHODS or may_write)
