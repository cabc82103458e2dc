"""Disabling users, and keeping the last admin."""

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client

from scheduler_ui.accounts.models import Token

USERS = "/admin/auth/user/"
ADMIN_FLAGS = ("is_active", "is_staff", "is_superuser")


def save_user(client, user, *flags):
    form = {"username": user.username, "date_joined_0": "2026-01-01", "date_joined_1": "12:00"}
    return client.post(f"{USERS}{user.pk}/change/", form | dict.fromkeys(flags, "on"))


@pytest.mark.parametrize("disabled_in", ["the admin", "the database"])
def test_enabling_a_user_again_revives_no_token_and_no_sign_in(admin_client, admin_user, disabled_in):
    ana = User.objects.create_user("ana")
    secret = Token.objects.issue(ana)
    others_secret = Token.objects.issue(admin_user)
    browser = Client()
    browser.force_login(ana)
    if disabled_in == "the admin":
        save_user(admin_client, ana)
    else:
        User.objects.filter(pk=ana.pk).update(is_active=False)
    save_user(admin_client, ana, "is_active")
    assert User.objects.get(pk=ana.pk).is_active
    assert not Token.objects.find(secret)
    assert browser.get("/tokens/").status_code == 302
    assert Token.objects.find(others_secret)
    assert admin_client.get("/tokens/").status_code == 200


def test_a_disabled_user_gets_no_new_token(db):
    User.objects.create_user("ana", is_active=False)
    with pytest.raises(CommandError, match="disabled"):
        call_command("token", "create", "ana")


REMOVALS = {
    "disable": lambda client, user: save_user(client, user, "is_staff", "is_superuser"),
    "untick staff": lambda client, user: save_user(client, user, "is_active", "is_superuser"),
    "untick superuser": lambda client, user: save_user(client, user, "is_active", "is_staff"),
    "delete": lambda client, user: client.post(f"{USERS}{user.pk}/delete/", {"post": "yes"}),
    "delete selected": lambda client, user: client.post(
        USERS, {"action": "delete_selected", "_selected_action": [user.pk], "post": "yes"}
    ),
    "turn off the password": lambda client, user: client.post(
        f"{USERS}{user.pk}/password/", {"usable_password": "false", "unset-password": "yes"}
    ),
}


def can_administer(user):
    stored = User.objects.filter(pk=user.pk, **dict.fromkeys(ADMIN_FLAGS, True)).first()
    return bool(stored and stored.has_usable_password())


@pytest.mark.parametrize("removal", REMOVALS)
def test_an_admin_can_be_removed_only_while_there_is_another(admin_client, admin_user, removal):
    User.objects.create_superuser("gone", password="password", is_active=False)
    assert "without an admin" in REMOVALS[removal](admin_client, admin_user).text
    assert can_administer(admin_user)
    User.objects.create_superuser("bo", password="password")
    REMOVALS[removal](admin_client, admin_user)
    assert not can_administer(admin_user)


def test_all_admins_cannot_be_deleted_at_once(admin_client, admin_user):
    bo = User.objects.create_superuser("bo", password="password")
    admin_client.post(USERS, {"action": "delete_selected", "_selected_action": [admin_user.pk, bo.pk], "post": "yes"})
    assert User.objects.count() == 2
