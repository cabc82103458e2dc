import gzip
import ssl
import threading
import time
from contextlib import closing

import pytest
import trustme

from scheduler_ui.schedulers import http
from scheduler_ui.schedulers.addresses import clean_url
from scheduler_ui.schedulers.live import Credentials, SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.model import UnusableInput
from tests.support.real import free_port
from tests.support.resource_manager import stand_in


def fine(request):
    return 200, b"fine"


def dead_address():
    return f"http://127.0.0.1:{free_port()}"


def connect(*urls, **credentials):
    return closing(http.Connection(urls, Credentials(**credentials)))


def get(*urls, **credentials):
    with connect(*urls, **credentials) as connection:
        return connection.get("path")


@pytest.fixture
def active():
    with stand_in(fine) as server:
        yield server


def test_a_dead_first_address_is_passed_over_and_not_tried_again(active):
    with connect(dead_address(), active.url) as connection:
        assert connection.get("path") == b"fine"
        assert connection.url == active.url


def test_a_redirect_to_an_address_outside_the_cluster_is_not_followed(active):
    with (
        stand_in(lambda request: (307, b"", {"Location": f"{active.url}/path"})) as standby,
        pytest.raises(SchedulerUnreachable, match="is a standby"),
    ):
        get(standby.url)
    assert not active.requests


def test_an_address_outside_the_cluster_cannot_be_preferred(active):
    with connect(dead_address()) as connection, pytest.raises(SchedulerUnreachable, match="took no connection"):
        connection.prefer(active.url)
        connection.get("path")


def test_a_write_moves_on_from_a_standby_or_a_dead_address(active):
    with (
        stand_in(lambda request: (307, b"")) as standby,
        connect(dead_address(), standby.url, active.url) as connection,
    ):
        assert connection.request("PUT", "path", content=b"change").status == 200
    assert [request.body for request in active.requests] == [b"change"]


def test_a_write_that_may_have_arrived_is_not_sent_again(active):
    with (
        stand_in(lambda request: None) as mute,
        connect(mute.url, active.url) as connection,
        pytest.raises(SchedulerUnreachable, match="may or may not have been made"),
    ):
        connection.request("PUT", "path")
    assert (len(mute.requests), len(active.requests)) == (1, 0)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((200, b"half", {"Content-Length": 8}), "cut its reply off"),
        ((401, b""), "refused the sign-in"),
        ((401, b"", {"WWW-Authenticate": "Negotiate"}), "needs a Kerberos principal"),
        ((302, b"", {"Location": "/login"}), "sign-in page"),
        ((502, b""), "gateway"),
        ((200, gzip.compress(bytes(2000)), {"Content-Encoding": "gzip"}), "above the limit of 1,000 bytes"),
    ],
)
def test_a_failure_is_told_in_words(reply, words, monkeypatch):
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 1000)
    with stand_in(lambda request: reply) as server, pytest.raises(SchedulerUnreachable, match=words):
        get(server.url)


def test_a_reply_that_trickles_in_meets_the_deadline(monkeypatch):
    monkeypatch.setattr(http, "REPLY_SECONDS", 0.2)
    over = threading.Event()

    def trickle(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
        while not over.wait(0.02):
            request.wfile.write(b" ")

    with stand_in(trickle) as server:
        with pytest.raises(SchedulerUnreachable, match="timed out"):
            get(server.url)
        over.set()


@pytest.mark.parametrize(
    "opening", [b"HTTP/1.1 200 OK\r\nServer: ", b"HTTP/1.0 200 OK\r\n\r\n"], ids=["header", "body"]
)
def test_one_late_byte_does_not_stretch_the_deadline(monkeypatch, opening):
    monkeypatch.setattr(http, "REPLY_SECONDS", 1)
    over = threading.Event()

    def one_late_byte(request):
        request.wfile.write(opening)
        over.wait(0.9)
        request.wfile.write(b"x")
        over.wait()

    with stand_in(one_late_byte) as server:
        started = time.monotonic()
        with pytest.raises(SchedulerUnreachable, match="timed out"):
            get(server.url)
        seconds = time.monotonic() - started
        over.set()
    assert seconds < 1.7


@pytest.mark.parametrize("url", ["http://127.0.0.1..:8088", "http://.:8088", f"http://{'a' * 64}:8088", "http://[::1"])
def test_a_malformed_address_is_refused_in_words(url):
    with pytest.raises(SchedulerUnreachable, match="malformed"):
        get(url)
    with pytest.raises(UnusableInput, match="not a valid address"):
        clean_url(url)


def test_a_password_without_a_user_is_refused_in_an_address():
    with pytest.raises(UnusableInput, match="not in the address"):
        clean_url("http://:secret@127.0.0.1:8088")


def test_a_refusal_keeps_its_status_and_words():
    with stand_in(lambda request: (403, b"not an admin")) as server, pytest.raises(SchedulerRefused) as refusal:
        get(server.url)
    assert refusal.value.status == 403
    assert "not an admin" in str(refusal.value)


@pytest.mark.parametrize(
    ("credentials", "path", "header"),
    [
        ({}, "/path", None),
        ({"user": "yarn"}, "/path?user.name=yarn", None),
        ({"user": "yarn", "password": "secret"}, "/path", "Basic eWFybjpzZWNyZXQ="),
        ({"token": "secret\n"}, "/path", "Bearer secret"),
    ],
)
def test_each_way_of_signing_in(active, credentials, path, header):
    get(active.url, **credentials)
    assert [(request.path, request.headers["Authorization"]) for request in active.requests] == [(path, header)]


@pytest.mark.parametrize("token", ["secret\nsecret", "secret\0"])
def test_a_malformed_token_is_not_quoted_in_the_failure(active, token):
    with pytest.raises(SchedulerUnreachable, match="malformed") as failure:
        get(active.url, token=token)
    assert "secret" not in str(failure.value)


def test_a_proxy_in_the_environment_is_ignored(active, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", dead_address())
    monkeypatch.setenv("NO_PROXY", "")
    assert get(active.url) == b"fine"


@pytest.fixture(scope="module")
def secure():
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with stand_in(fine, context) as server:
        yield server.url, authority.cert_pem.bytes().decode()


def test_https_works_with_a_private_ca(secure):
    url, certificate = secure
    assert get(url, ca_certificate=certificate) == b"fine"


def test_https_is_refused_without_its_ca(secure):
    with pytest.raises(SchedulerUnreachable, match="TLS certificate that we do not trust"):
        get(secure[0])


def test_https_is_refused_under_another_name(secure):
    url, certificate = secure
    with pytest.raises(SchedulerUnreachable, match="mismatch"):
        get(url.replace("127.0.0.1", "localhost"), ca_certificate=certificate)


def test_a_ca_certificate_that_is_not_pem_is_named(secure):
    with pytest.raises(SchedulerUnreachable, match="not PEM"):
        get(secure[0], ca_certificate="/etc/ca.pem")
