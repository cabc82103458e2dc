"""The two addresses of a sign-in: one sends the browser to the provider, and the other takes it back."""

from datetime import timedelta

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from scheduler_ui.accounts.oidc import SignInFailed, users
from scheduler_ui.accounts.oidc.provider import Provider

ATTEMPT_LENGTH = timedelta(hours=1)


@login_not_required
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    """Redirects to the provider. A link leads here, since our content security policy lets no form leave the site."""
    next_page = request.GET.get("next", "")
    if not url_has_allowed_host_and_scheme(next_page, {request.get_host()}, request.is_secure()):
        next_page = reverse("home")
    try:
        provider_page = Provider(request).start_attempt(next_page)
    except SignInFailed as failure:
        return _back_to_login(request, str(failure), next_page)
    if request.user.is_anonymous:  # Anyone can make such sessions, so they must not pile up.
        request.session.set_expiry(ATTEMPT_LENGTH)
        SessionStore.clear_expired()
    return HttpResponseRedirect(provider_page)


@login_not_required
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    provider = Provider(request)
    next_page = provider.next_page()
    if next_page is None:
        if request.user.is_authenticated:  # The Back button has repeated a sign-in that succeeded.
            return HttpResponseRedirect(reverse("home"))
        return _back_to_login(request, "That sign-in has expired, or began in another browser.", reverse("home"))
    try:
        users.sign_in(request, provider.fetch_claims())
    except SignInFailed as failure:
        return _back_to_login(request, str(failure), next_page)
    return HttpResponseRedirect(next_page)


def _back_to_login(request: HttpRequest, problem: str, next_page: str) -> HttpResponse:
    messages.error(request, problem)
    return redirect_to_login(next_page)
