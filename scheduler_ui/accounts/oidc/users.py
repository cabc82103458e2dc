"""Signs in the account that belongs to a user of the provider."""

import logging
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.http import HttpRequest

from scheduler_ui.accounts.last_admin import includes_every_admin
from scheduler_ui.accounts.oidc import SignInFailed
from scheduler_ui.accounts.oidc.claims import Claims, group_names, user_name
from scheduler_ui.accounts.sign_in import set_groups

logger = logging.getLogger(__name__)

SESSION_LENGTH = timedelta(hours=12)  # We learn of a change at the provider only at the next sign-in.


def sign_in(request: HttpRequest, claims: Claims) -> None:
    """Starts a session for the user whom the verified claims describe, with the rights that those give."""
    user = _find_or_create_user(claims)
    if not user.is_active:
        raise SignInFailed("This account is disabled.")
    auth.login(request, user)
    request.session.set_expiry(SESSION_LENGTH)
    groups = group_names(claims)
    set_groups(user, groups)
    if settings.OIDC_ADMIN_GROUP:
        _set_admin(user, settings.OIDC_ADMIN_GROUP in groups)


@transaction.atomic
def _set_admin(user: User, is_admin: bool) -> None:
    """Gives or takes an admin's rights, but never takes those of the last admin."""
    if user.is_superuser == is_admin:
        return
    if not is_admin and includes_every_admin([user]):
        logger.warning("%s is not in the provider's admin group, but stays an admin, as there is no other", user)
        return
    user.is_staff = user.is_superuser = is_admin
    user.save(update_fields=["is_staff", "is_superuser"])


def _find_or_create_user(claims: Claims) -> User:
    """Finds the account by issuer and subject, and never by name, which a provider may let its users choose."""
    issuer, subject = claims["iss"], claims["sub"]
    linked = User.objects.filter(identities__issuer=issuer, identities__subject=subject)
    if user := linked.first():
        return user
    name = user_name(claims)
    with suppress(IntegrityError), transaction.atomic():  # Another tab may be creating the same account.
        if not User.objects.filter(username__iexact=name).exists():
            User.objects.create_user(name).identities.create(issuer=issuer, subject=subject)
    if user := linked.first():
        return user
    raise SignInFailed(
        f"Another account here is named {name}. Ask an admin to make you an account with an identity "
        f"for the subject {subject}. They can link an account of your own instead, which ends its password, "
        "so not the one that is kept for when the provider is down."
    )
