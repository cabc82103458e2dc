"""The pages on which users manage their own tokens and password."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from scheduler_ui.accounts.models import Token


def filled_in_form(client):
    csrf_token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get("/tokens/").text)[1]
    return {"name": "report", "days": 7, "csrfmiddlewaretoken": csrf_token}


def create_token(client, form):
    return re.search(r"sui_[\w-]{43}", client.post("/tokens/", form).text)[0]


def test_a_reload_after_create_makes_no_second_token(admin_client):
    form = filled_in_form(admin_client)
    assert create_token(admin_client, form) == create_token(admin_client, form)
    assert Token.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_both_clicks_of_a_double_click_show_the_one_token(admin_client):
    def click(form):
        client = Client()
        client.cookies = admin_client.cookies
        try:
            return create_token(client, form)
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        (secret,) = set(pool.map(click, [filled_in_form(admin_client)] * 4))
    assert Token.objects.find(secret).pk == Token.objects.get().pk


def test_a_form_filled_in_again_makes_another_token(admin_client):
    assert len({create_token(admin_client, filled_in_form(admin_client)) for _ in range(2)}) == 2


def test_sending_an_old_form_again_does_not_revive_a_revoked_token(admin_client):
    form = filled_in_form(admin_client)
    revoked = create_token(admin_client, form)
    Token.objects.all().delete()
    create_token(admin_client, form)
    assert not Token.objects.find(revoked)


def test_an_expired_token_is_not_listed_as_in_use(admin_client, admin_user):
    Token.objects.issue(admin_user, name="last year's")
    Token.objects.update(expires_at=timezone.now())
    Token.objects.issue(admin_user, name="this year's")
    in_use, _, expired = admin_client.get("/tokens/").text.partition("<h2>Expired</h2>")
    assert "this year" in in_use
    assert "last year" not in in_use
    assert "last year" in expired


def test_a_user_who_is_not_staff_changes_their_password(db, client):
    ana = User.objects.create_user("ana", password="old password")
    other_browser = Client()
    for browser in (client, other_browser):
        browser.force_login(ana)
    form = {"new_password1": "a better one", "new_password2": "a better one"}
    assert "incorrectly" in client.post("/password/", form | {"old_password": "wrong"}).text
    assert "is changed" in client.post("/password/", form | {"old_password": "old password"}, follow=True).text
    assert User.objects.get().check_password("a better one")
    assert other_browser.get("/tokens/").status_code == 302
