"""Which account and which rights a provider's verified claims lead to."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import AnonymousUser, Group, User
from django.contrib.sessions.backends.db import SessionStore
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.test import RequestFactory
from django.utils import timezone

from scheduler_ui.accounts.models import Token
from scheduler_ui.accounts.oidc import SignInFailed, users

pytestmark = pytest.mark.django_db

ISSUER = "https://id.example.com"


def sign_in(name="ana", sub="1", iss=ISSUER, **claims):
    request = RequestFactory().get("/")
    request.session, request.user = SessionStore(), AnonymousUser()
    users.sign_in(request, {"iss": iss, "sub": sub, "preferred_username": name, **claims})
    return User.objects.get(pk=request.user.pk)


def groups_of(user):
    return {group.name for group in user.groups.all()}


def test_a_new_user_has_no_rights_and_no_password():
    ana = sign_in(groups=["", "admins"])
    assert not (ana.is_staff or ana.is_superuser or ana.has_usable_password() or groups_of(ana))


def test_an_account_keeps_its_name_when_the_provider_changes_it():
    ana = sign_in("ana")
    assert sign_in("bo") == ana
    assert User.objects.get().username == "ana"


@pytest.mark.parametrize(
    "claims",
    [
        {"name": "admin", "sub": "2"},
        {"name": "Admin", "sub": "2"},
        {"name": "ａdmin", "sub": "2"},
        {"name": "ana", "sub": "2"},
        {"name": "ana", "sub": "1", "iss": "https://other.example.com"},
    ],
)
def test_a_name_never_leads_to_an_existing_account(admin_user, claims):
    sign_in("ana", "1")
    with pytest.raises(SignInFailed, match=f"Another account .* subject {claims['sub']}"):
        sign_in(**claims)
    assert User.objects.count() == 2


def test_an_admin_can_link_an_existing_account(admin_client):
    ana = User.objects.create_user("ana")
    admin_client.post("/admin/accounts/identity/add/", {"user": ana.pk, "issuer": ISSUER, "subject": "1"})
    assert sign_in("ana", "1") == ana


@pytest.mark.parametrize(
    ("sent", "kept"),
    [("root (command line)", "root_command_line_"), ("zoë@example.com", "zoë@example.com"), ("a" * 200, "a" * 150)],
)
def test_a_name_is_one_that_the_admin_would_accept(sent, kept):
    assert sign_in(sent).username == kept


@pytest.mark.parametrize("name", [None, "", ["ana"]])
def test_a_missing_name_is_explained(name):
    with pytest.raises(SignInFailed, match="no name in the claim preferred_username"):
        sign_in(name)


def test_a_disabled_user_stays_out():
    sign_in()
    User.objects.update(is_active=False)
    with pytest.raises(SignInFailed, match="disabled"):
        sign_in()


@pytest.mark.parametrize(
    ("claim", "claims", "expected"),
    [
        ("groups", {"groups": ["ops", "unknown", 7, {}]}, {"ops"}),
        ("groups", {"groups": "ops"}, {"ops"}),
        ("groups", {"groups": ["/ops"]}, {"ops"}),
        ("groups", {"groups": ["/other/ops"]}, set()),
        ("groups", {}, set()),
        ("realm_access.roles", {"realm_access": {"roles": ["ops"]}}, {"ops"}),
        ("realm_access.roles", {"realm_access": "ops"}, set()),
        ("https://example.com/groups", {"https://example.com/groups": ["ops"]}, {"ops"}),
    ],
)
def test_groups_follow_the_claim(settings, claim, claims, expected):
    settings.OIDC_GROUPS_CLAIM = claim
    Group.objects.create(name="ops")
    sign_in().groups.add(Group.objects.create(name="earlier"))
    assert groups_of(sign_in(**claims)) == expected


def test_admins_follow_their_group_only_if_one_is_set(settings):
    settings.OIDC_ADMIN_GROUP = "admins"
    ana = sign_in(groups=["admins"])
    assert ana.is_superuser and ana.is_staff
    ana = sign_in(groups=[])
    assert not (ana.is_superuser or ana.is_staff)
    settings.OIDC_ADMIN_GROUP = ""
    User.objects.update(is_superuser=True)
    assert sign_in(groups=[]).is_superuser


def test_the_local_admin_can_go_once_the_provider_gives_another(settings, admin_client, admin_user):
    settings.OIDC_ISSUER, settings.OIDC_ADMIN_GROUP = ISSUER, "admins"
    ana = sign_in(groups=["admins"])
    admin_client.post(f"/admin/auth/user/{admin_user.pk}/delete/", {"post": "yes"})
    assert User.objects.get() == ana


def test_tokens_last_a_month_at_most(client):
    ana = sign_in()
    client.force_login(ana)
    assert "less than or equal to 30" in client.post("/tokens/", {"name": "report", "days": 31}).text
    with pytest.raises(ValidationError, match="1 to 30 days"):
        Token.objects.issue(ana, days=31)
    call_command("token", "create", "ana")
    assert Token.objects.get().expires_at <= timezone.now() + timedelta(days=30)


def link(admin_client, user):
    return admin_client.post("/admin/accounts/identity/add/", {"user": user.pk, "issuer": ISSUER, "subject": "1"})


@pytest.mark.parametrize("page", ["/login/", "/admin/login/"])
def test_linking_ends_an_accounts_password_and_sessions(settings, client, admin_client, page):
    settings.OIDC_ISSUER = ISSUER
    ana = User.objects.create_superuser("ana", password="hunter2")
    form = {"username": "ana", "password": "hunter2"}
    client.post(page, form)
    assert client.get("/tokens/").status_code == 200
    link(admin_client, ana)
    assert "This account has no password sign-in" in client.post(page, form).text
    assert client.get("/tokens/").status_code == 302
    settings.OIDC_ISSUER = ""
    client.post(page, form)
    assert client.get("/tokens/").status_code == 200


def test_the_last_admin_with_a_password_cannot_be_linked(settings, admin_client, admin_user):
    settings.OIDC_ISSUER, settings.OIDC_ADMIN_GROUP = ISSUER, "admins"
    sign_in(sub="2", groups=["admins"])
    assert "last admin who can sign in while the provider is down" in link(admin_client, admin_user).text
    assert not admin_user.identities.exists()


def test_the_provider_does_not_demote_the_last_admin(settings):
    settings.OIDC_ISSUER, settings.OIDC_ADMIN_GROUP = ISSUER, "admins"
    sign_in(groups=["admins"])
    assert sign_in(groups=[]).is_superuser
    sign_in("bo", "2", groups=["admins"])
    assert not sign_in(groups=[]).is_superuser
