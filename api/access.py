"""Who is calling, and whether their token may do this."""

from base64 import b64decode
from typing import Any

from django.contrib.auth.models import User
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from scheduler_ui.accounts.models import Token


class TokenAuthentication(BaseAuthentication):
    """A Bearer token, or the same as a Basic password. Browsers resend those, so Basic can only read."""

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        scheme = scheme.lower()
        if scheme not in ("bearer", "basic"):
            return None
        token = Token.objects.find(_basic_password(secret) if scheme == "basic" else secret.strip())
        if token is None:
            raise AuthenticationFailed("This token is unknown, expired or revoked.")
        token.write &= scheme == "bearer"
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return 'Bearer realm="Scheduler UI"'


def _basic_password(encoded: str) -> str:
    try:
        return b64decode(encoded).decode().partition(":")[2]
    except ValueError:
        return ""


class TokenAllows(BasePermission):
    message = "This needs a token that was created with --write, sent as a Bearer token."

    def has_permission(self, request: Request, view: Any) -> bool:
        may_write = not isinstance(request.auth, Token) or request.auth.write
        return request.user.is_authenticated and (request.method in SAFE_METHODS or may_write)
