"""Reads a user's name and groups from what the provider says about them."""

import re
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User

from scheduler_ui.accounts.oidc import SignInFailed
from scheduler_ui.accounts.sign_in import MAX_NAME_LENGTH

Claims = dict[str, Any]


def find_claim(claims: Claims, name: str) -> Any:
    """Returns the claim of this name, or else the nested one at a path such as `realm_access.roles`, or else None."""
    if name in claims:
        return claims[name]
    outer, _, inner = name.partition(".")
    return find_claim(claims[outer], inner) if isinstance(claims.get(outer), dict) else None


def user_name(claims: Claims) -> str:
    """Returns the name for a new account, with `_` in place of what Django allows in no name.

    So nobody can pass for `ana (command line)`.
    """
    name = find_claim(claims, settings.OIDC_NAME_CLAIM)
    if not (name and isinstance(name, str)):
        raise SignInFailed(
            f"The provider sent no name in the claim {settings.OIDC_NAME_CLAIM}. "
            "An admin can choose another claim with SCHEDULER_UI_OIDC_NAME_CLAIM."
        )
    return re.sub(r"[^\w.@+-]+", "_", User.normalize_username(name))[:MAX_NAME_LENGTH]


def group_names(claims: Claims) -> set[str]:
    """Returns the user's groups. Keycloak's `/ops` is there both with and without its slash."""
    claim = find_claim(claims, settings.OIDC_GROUPS_CLAIM)
    values = claim if isinstance(claim, list) else [claim]
    names = {value for value in values if isinstance(value, str)}
    return names | {name.removeprefix("/") for name in names}
