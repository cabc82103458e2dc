"""Talks to the provider through Authlib, which checks the state, the nonce and the ID token."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from authlib.integrations.django_client import DjangoOAuth2App, OAuth, OAuthError
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from scheduler_ui.accounts.oidc import SignInFailed
from scheduler_ui.accounts.oidc.claims import Claims, find_claim
from scheduler_ui.runtime.bulkhead import Bulkhead, BulkheadFull
from scheduler_ui.runtime.threads import request_threads

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
MAX_CALLS = 4

_bulkhead = Bulkhead(MAX_CALLS)


class Provider:
    """The provider, for one request. Nothing is cached, so we notice an outage or a new key at once."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        self.client: DjangoOAuth2App = OAuth().register(
            "provider",
            issuer=settings.OIDC_ISSUER,
            server_metadata_url=f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
            client_id=settings.OIDC_CLIENT_ID,
            client_secret=settings.OIDC_CLIENT_SECRET,
            client_kwargs={
                "scope": f"openid {settings.OIDC_SCOPES}",
                "code_challenge_method": "S256",
                "default_timeout": TIMEOUT_SECONDS,
            },
        )

    def start_attempt(self, next_page: str) -> str:
        """Returns the address of the provider's page. The session keeps each attempt apart, as tabs share it."""
        callback = self.request.build_absolute_uri(reverse("oidc_callback"))
        with _calling_provider():
            attempt = self.client.create_authorization_url(callback)
        self.client.save_authorize_data(self.request, redirect_uri=callback, next_page=next_page, **attempt)
        return attempt["url"]

    def next_page(self) -> str | None:
        """Returns where the attempt that this request answers should end, or None if this browser made none."""
        attempt = self.client.framework.get_state_data(self.request.session, self.request.GET.get("state"))
        return attempt["next_page"] if attempt else None

    def fetch_claims(self) -> Claims:
        """Trades the request's code for the ID token's claims. Asks the userinfo endpoint for any that it lacks."""
        with _calling_provider():
            token = self.client.authorize_access_token(self.request)
            if "id_token" not in token:
                raise OAuthError(description="It sent no ID token.")
            claims = token["userinfo"]  # Authlib's name for the ID token's claims.
            needed = (settings.OIDC_NAME_CLAIM, settings.OIDC_GROUPS_CLAIM)
            is_complete = all(find_claim(claims, name) is not None for name in needed)
            if is_complete or "userinfo_endpoint" not in self.client.server_metadata:
                return claims
            return {**self.client.userinfo(token=token), **claims}


@contextmanager
def _calling_provider() -> Iterator[None]:
    """Keeps a hung provider from holding up other requests, and turns its failures into `SignInFailed`."""
    try:
        with _bulkhead.turn(), request_threads.replacing_this_thread():
            yield
    except OAuthError as error:
        logger.warning("A sign-in through the provider failed: %r", str(error))
        raise SignInFailed(f"The provider did not sign you in: {error.description or error.error}") from None
    except (BulkheadFull, OSError, ValueError) as error:  # The errors of `requests` are OSErrors.
        logger.warning("The sign-in provider is unavailable: %r", error)
        raise SignInFailed("The sign-in provider is unavailable. Try again shortly, or use a password.") from None
