"""Who a browser is: by a password, tried only so often, or by the word of a listed proxy."""

import logging
from datetime import timedelta
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group, User
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

from scheduler_ui.accounts.models import SignInAttempt
from scheduler_ui.runtime.middleware import text_response

logger = logging.getLogger(__name__)

WINDOW = timedelta(minutes=5)
TRIES_PER_NAME = 5  # From one address, so that a stranger cannot lock a user out.
TRIES_PER_ADDRESS = 50
MAX_NAME_LENGTH = 150


class TooManyTries(Exception):
    pass


def is_proxy(address: str) -> bool:
    try:
        return any(ip_address(address) in network for network in settings.PROXIES)
    except ValueError:
        return False


def client_address(request: HttpRequest) -> str:
    """The nearest hop that is not a listed proxy. Any before it could be made up."""
    hops = [*request.headers.get("X-Forwarded-For", "").replace(",", " ").split(), request.META["REMOTE_ADDR"]]
    hops = [split_domain_port(hop)[0] or hop for hop in hops]  # Some proxies add the client's port.
    return next((hop for hop in reversed(hops) if not is_proxy(hop)), hops[0])[:100]


class RateLimitedBackend(ModelBackend):
    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **others: Any
    ) -> User | None:
        address = client_address(request) if request else ""
        name = salted_hmac("sign-in", username or "", algorithm="sha256").hexdigest()  # People type passwords there.
        SignInAttempt.objects.filter(at__lt=timezone.now() - WINDOW).delete()
        # Stored before it is counted, so that tries made at once see each other.
        attempt = SignInAttempt.objects.create(address=address, name=name)
        tries = SignInAttempt.objects.filter(address=address)
        if tries.count() > TRIES_PER_ADDRESS or tries.filter(name=name).count() > TRIES_PER_NAME:
            attempt.delete()
            raise TooManyTries
        if user := super().authenticate(request, username, password, **others):
            tries.filter(name=name).delete()
            SessionStore.clear_expired()
        else:
            logger.warning("A sign-in from %r failed", address)
        return user


class SignInMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        """A proxy's word holds for one request. There is no session to outlast it."""
        name = request.headers.get(settings.USER_HEADER) if settings.USER_HEADER else None
        if not (name and is_proxy(request.META["REMOTE_ADDR"])):
            return None
        if "," in name or len(name) > MAX_NAME_LENGTH:
            return text_response(f"The proxy must send one user name in {settings.USER_HEADER}.", 400)
        user, _ = User.objects.get_or_create(username=_decoded(name), defaults={"password": make_password(None)})
        if not user.is_active:
            return text_response("This account is disabled.", 403)
        if settings.GROUPS_HEADER:
            _set_groups(user, _decoded(request.headers.get(settings.GROUPS_HEADER, "")).split(","))
        request.user = user
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, TooManyTries):
            return None
        return text_response(f"Too many failed sign-ins. Try again in {WINDOW.seconds // 60} minutes.", 429, WINDOW.seconds)


def _decoded(header: str) -> str:
    """WSGI reads headers as Latin-1, and proxies send UTF-8."""
    return header.encode("latin-1").decode(errors="backslashreplace")


def _set_groups(user: User, names: list[str]) -> None:
    groups = set(Group.objects.filter(name__in=[name.strip() for name in names]))
    if groups != set(user.groups.all()):  # `set` alone would take SQLite's write lock at every request.
        user.groups.set(groups)
