from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.test import Client
from django.utils import timezone

from scheduler_ui.accounts.models import SignInAttempt, Token
from scheduler_ui.accounts.sign_in import TRIES_PER_ADDRESS, TRIES_PER_NAME, WINDOW

pytestmark = pytest.mark.usefixtures("admin_user")

CLUSTERS = "/api/v1/clusters/"


def sign_in(password="password", username="admin", page="/login/", **meta):
    return Client().post(page, {"username": username, "password": password}, **meta).status_code


def mistype(times=TRIES_PER_NAME, **options):
    assert [sign_in("wrong", **options) for _ in range(times)] == [200] * times


@pytest.mark.parametrize("page", ["/login/", "/admin/login/"])
def test_after_five_wrong_passwords_even_the_right_one_waits(page):
    mistype()
    assert sign_in(page=page) == 429


def test_the_wait_ends():
    mistype()
    SignInAttempt.objects.update(at=timezone.now() - WINDOW - timedelta(seconds=1))
    assert sign_in() == 302


def test_the_wait_does_not_grow_when_the_clock_is_set_back():
    mistype()
    SignInAttempt.objects.update(at=timezone.now() + timedelta(hours=1))
    assert sign_in() == 302


@pytest.mark.parametrize(("accept", "status"), [("text/html,*/*;q=0.8", 302), ("*/*", 401)])
def test_the_api_reference_sends_only_a_browser_to_sign_in(client, accept, status):
    reply = client.get("/api/v1/", HTTP_ACCEPT=accept)
    assert reply.status_code == status
    assert reply.get("Location") == ("/login/?next=/api/v1/" if status == 302 else None)


def test_the_right_password_starts_the_count_again():
    for _ in range(2):
        mistype(TRIES_PER_NAME - 1)
        assert sign_in() == 302


def test_failures_from_elsewhere_lock_nobody_out():
    mistype(REMOTE_ADDR="192.0.2.1")
    assert sign_in() == 302


def test_one_address_cannot_try_many_names():
    for number in range(TRIES_PER_ADDRESS):
        sign_in(username=f"user-{number}")
    assert sign_in() == 429


def test_a_forwarded_address_counts_only_from_a_listed_proxy(settings):
    mistype(HTTP_X_FORWARDED_FOR="192.0.2.1")
    assert sign_in(HTTP_X_FORWARDED_FOR="192.0.2.2") == 429
    settings.PROXIES = [ip_network("127.0.0.1")]
    mistype(HTTP_X_FORWARDED_FOR="192.0.2.1")
    assert sign_in(HTTP_X_FORWARDED_FOR="192.0.2.2, 192.0.2.1:40123") == 429
    assert sign_in(HTTP_X_FORWARDED_FOR="192.0.2.2") == 302


def test_a_listed_proxy_is_recognised_by_an_ipv6_address_with_a_port(settings):
    settings.PROXIES = [ip_network("127.0.0.1"), ip_network("2001:db8::1")]
    mistype(HTTP_X_FORWARDED_FOR="192.0.2.1, [2001:db8::1]:40123")
    assert sign_in(HTTP_X_FORWARDED_FOR="192.0.2.1, [2001:db8::1]:40124") == 429
    assert sign_in(HTTP_X_FORWARDED_FOR="192.0.2.2, [2001:db8::1]:40125") == 302


def test_a_password_typed_as_the_name_is_neither_stored_nor_logged(caplog):
    sign_in(username="hunter2")
    assert "hunter2" not in f"{SignInAttempt.objects.values().get()} {caplog.text}"


class TestProxy:
    @pytest.fixture(autouse=True)
    def proxy(self, settings):
        settings.PROXIES, settings.USER_HEADER = [ip_network("127.0.0.0/30")], "X-User"

    def test_it_signs_in_a_new_user_who_sees_nothing_yet(self, client, planned):
        assert client.get(CLUSTERS, HTTP_X_USER="ana").json()["results"] == []
        assert not User.objects.get(username="ana").has_usable_password()

    def test_it_is_off_by_default(self, client, settings):
        settings.USER_HEADER = ""
        assert client.get(CLUSTERS, HTTP_X_USER="admin").status_code == 401

    def test_an_unlisted_address_is_not_believed(self, client):
        reply = client.get(CLUSTERS, HTTP_X_USER="admin", REMOTE_ADDR="127.0.0.9", HTTP_X_FORWARDED_FOR="127.0.0.1")
        assert reply.status_code == 401

    def test_the_sign_in_ends_with_the_header(self, client):
        assert client.get("/admin/", HTTP_X_USER="admin").status_code == 200
        assert client.get(CLUSTERS).status_code == 401

    def test_a_change_still_needs_a_csrf_token(self):
        reply = Client(enforce_csrf_checks=True).post("/api/v1/evaluate/", HTTP_X_USER="admin")
        assert reply.status_code == 403

    def test_a_disabled_user_is_refused(self, client):
        User.objects.update(is_active=False)
        assert client.get(CLUSTERS, HTTP_X_USER="admin").status_code == 403

    def test_a_header_sent_twice_is_refused(self, client):
        assert client.get(CLUSTERS, HTTP_X_USER="admin,ana").status_code == 400

    def test_nobody_passes_for_a_local_command(self, client):
        assert client.get(CLUSTERS, HTTP_X_USER="root (command line)").status_code == 400

    def test_groups_follow_their_header(self, client, settings, planned):
        settings.GROUPS_HEADER = "X-Groups"
        planned.viewers.add(Group.objects.create(name="données"))
        groups = "staff, données".encode().decode("latin-1")
        assert client.get(f"{CLUSTERS}plan/", HTTP_X_USER="ana", HTTP_X_GROUPS=groups).status_code == 200
        assert client.get(f"{CLUSTERS}plan/", HTTP_X_USER="ana", HTTP_X_GROUPS="staff").status_code == 404
        assert planned.events.latest("pk").user == "ana"


class TestTokens:
    def test_the_secret_is_not_stored(self, admin_user):
        assert Token.objects.issue(admin_user) not in str(Token.objects.values().get())

    def test_an_expired_one_is_refused(self, api):
        Token.objects.update(expires_at=timezone.now())
        assert api.get(CLUSTERS).status_code == 401

    def test_that_of_a_disabled_user_is_refused(self, api):
        User.objects.update(is_active=False)
        assert api.get(CLUSTERS).status_code == 401

    def test_an_admin_can_revoke_one(self, api, admin_client):
        token = Token.objects.get()
        assert token.hint in admin_client.get("/admin/accounts/token/").text
        admin_client.post(f"/admin/accounts/token/{token.pk}/delete/", {"post": "yes"})
        assert api.get(CLUSTERS).status_code == 401

    @pytest.mark.parametrize("options", [{"days": 0}, {"days": 10**9}, {"name": "x" * 101}])
    def test_bad_options_are_refused(self, admin_user, options):
        with pytest.raises(ValidationError):
            Token.objects.issue(admin_user, **options)

    def test_a_conditional_request_takes_two_queries(self, api, planned, django_assert_num_queries):
        etag = api.get(f"{CLUSTERS}plan/queues/")["ETag"]
        with django_assert_num_queries(2):
            assert api.get(f"{CLUSTERS}plan/queues/", HTTP_IF_NONE_MATCH=etag).status_code == 304


@pytest.mark.parametrize("page", ["/clusters/plan/versions/2/", "/admin/clusters/cluster/add/"])
def test_a_form_that_is_sent_after_the_session_ended_is_said_to_be_unsaved(client, page):
    assert "nothing was saved" not in client.get(page, follow=True).text
    assert "nothing was saved" not in client.post("/logout/", follow=True).text
    client.post(page)
    assert client.post(page, follow=True).text.count("nothing was saved") == 1
