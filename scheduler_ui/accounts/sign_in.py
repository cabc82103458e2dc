"""Signs browsers in: with a password, of which only a few may be tried, or by a header from a trusted proxy."""

import logging
from collections.abc import Iterable
from datetime import timedelta
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.hashers import make_password
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.models import Group, User
from django.contrib.sessions.backends.db import SessionStore
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.request import split_domain_port
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

from scheduler_ui.accounts.models import SignInAttempt, is_linked
from scheduler_ui.runtime.middleware import text_response

logger = logging.getLogger(__name__)

WINDOW = timedelta(minutes=5)
TRIES_PER_NAME = 5  # From one address, so that a stranger cannot lock a user out.
TRIES_PER_ADDRESS = 50
MAX_NAME_LENGTH = 150
MAX_ADDRESS_LENGTH = 100


class TooManyTries(Exception):
    """A client has sent too many wrong passwords lately."""


def is_trusted_proxy(address: str) -> bool:
    try:
        return any(ip_address(address) in network for network in settings.PROXIES)
    except ValueError:
        return False


def client_address(request: HttpRequest) -> str:
    """Returns the address of the nearest hop that is not a trusted proxy. Any hop before that could be made up."""
    forwarded_for = request.headers.get("X-Forwarded-For", "").replace(",", " ").split()
    hops = [*forwarded_for, request.META["REMOTE_ADDR"]]
    hops = [split_domain_port(hop)[0].strip("[]") or hop for hop in hops]  # Some proxies add the client's port.
    untrusted = [hop for hop in hops if not is_trusted_proxy(hop)]
    address = untrusted[-1] if untrusted else hops[0]
    return address[:MAX_ADDRESS_LENGTH]


class RateLimitedBackend(ModelBackend):
    """Checks a password as Django does. Raises `TooManyTries` if the client has sent too many wrong ones.

    For an account that is linked to the provider, it raises a `ValidationError`, which the sign-in form shows.
    """

    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **others: Any
    ) -> User | None:
        address = client_address(request) if request else ""
        # The name is hashed, because people sometimes type their password in its field.
        name = salted_hmac("sign-in", username or "", algorithm="sha256").hexdigest()
        _count_attempt(address, name)
        user = super().authenticate(request, username, password, **others)
        if user and is_linked(user):  # A password would skip the provider's say on access, groups and admins.
            raise ValidationError("This account has no password sign-in. Sign in with your company account.")
        if user:
            SignInAttempt.objects.filter(address=address, name=name).delete()
            SessionStore.clear_expired()
        else:
            logger.warning("A sign-in from %r failed", address)
        return user


def _count_attempt(address: str, name: str) -> None:
    """Records a sign-in attempt, or raises `TooManyTries` if it is one too many."""
    now = timezone.now()
    # Attempts from the future go too. They would lock people out for as long as the clock was set back.
    SignInAttempt.objects.exclude(at__range=(now - WINDOW, now + WINDOW)).delete()
    # It is stored before it is counted, so that attempts made at once see each other.
    attempt = SignInAttempt.objects.create(address=address, name=name)
    attempts = SignInAttempt.objects.filter(address=address)
    if attempts.count() > TRIES_PER_ADDRESS or attempts.filter(name=name).count() > TRIES_PER_NAME:
        attempt.delete()
        raise TooManyTries


class SignInMiddleware(MiddlewareMixin):
    """Signs in the user whom a trusted proxy names, and answers `TooManyTries` with a 429."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        """Signs the proxy's user in for this one request. No session is made that could outlast the header."""
        name = request.headers.get(settings.USER_HEADER) if settings.USER_HEADER else None
        if not (name and is_trusted_proxy(request.META["REMOTE_ADDR"])):
            return None
        if "," in name or len(name) > MAX_NAME_LENGTH:
            return text_response(f"The proxy must send one user name in {settings.USER_HEADER}.", 400)
        if " (" in name:  # It marks names such as `ana (command line)`.
            return text_response("A user name cannot hold a space followed by an opening bracket.", 400)
        user, _ = User.objects.get_or_create(username=_decode_utf8(name), defaults={"password": make_password(None)})
        if not user.is_active:
            return text_response("This account is disabled.", 403)
        request.user = user
        if settings.GROUPS_HEADER:
            group_names = _decode_utf8(request.headers.get(settings.GROUPS_HEADER, "")).split(",")
            set_groups(user, [name.strip() for name in group_names])
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, TooManyTries):
            return None
        message = f"Too many failed sign-ins. Try again in {WINDOW.seconds // 60} minutes."
        return text_response(message, 429, retry_seconds=WINDOW.seconds)


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Sends a visitor to the sign-in page. If they have just sent a form, it says that the form had no effect."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> HttpResponseRedirect:
        if request.method == "POST" and request.path != reverse("logout"):
            list(messages.get_messages(request))  # Discards older ones, such as this one from another tab.
            messages.warning(request, "Your session had ended, so nothing was saved. Sign in, and enter it again.")
        return super().handle_no_permission(request, view_func)


def _decode_utf8(header: str) -> str:
    """Returns a header's text as the proxy meant it. Proxies send UTF-8, which WSGI reads as Latin-1."""
    return header.encode("latin-1").decode(errors="backslashreplace")


def set_groups(user: User, names: Iterable[str]) -> None:
    """Makes the user's groups those of the named ones that exist. Set `request.user` first: Activity names them."""
    groups = set(Group.objects.filter(name__in=names))
    if groups != set(user.groups.all()):  # `set` alone would take SQLite's write lock at every request.
        user.groups.set(groups)


def reset_session_expiry(request: HttpRequest, **context: Any) -> None:
    """Gives a new sign-in the usual length, though an unfinished one through the provider had shortened the session."""
    request.session.set_expiry(None)
