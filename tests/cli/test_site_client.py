"""What `--server` says when the address does not lead to a working site."""

import ssl

import pytest
import trustme

from scheduler_ui.cli import launch, site_client
from tests.support.real import free_port
from tests.support.resource_manager import stand_in

TOKEN = "sui_secret"
HTML = {"Content-Type": "text/html"}


@pytest.fixture
def fail(monkeypatch, capsys):
    """Runs a command against an address, and returns its exit status and its error."""
    monkeypatch.setenv("SCHEDULER_UI_TOKEN", TOKEN)
    monkeypatch.setattr(site_client, "FIRST_CONTACT_SECONDS", 0)

    def fail(url, command="plan", *options):
        parsed = launch.build_parser(command).parse_args(["prod", "new.xml", "--server", url, *options])
        status = launch.run_on_server(command, parsed)
        error = capsys.readouterr().err
        assert TOKEN not in error
        return status, error

    return fail


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((200, b"<html>Sign in</html>", HTML), "must let our tokens through"),
        ((403, b"<html>Sign in</html>", HTML), "must let our tokens through"),
        ((404, b"<html>Not found</html>", HTML), "with any path prefix"),
        ((200, b"[]"), "not the one expected"),
        ((400, f"Bad header {TOKEN}\n::stop\x1b".encode(), {"Content-Type": "text/plain"}), r"***\n::stop\x1b"),
    ],
)
def test_a_strangers_reply_is_explained(fail, reply, words):
    with stand_in(lambda request: reply) as server:
        status, error = fail(server.url)
    assert status == 1
    assert words in error


def test_a_redirect_is_not_followed(fail):
    with (
        stand_in(lambda request: (200, b"{}")) as other,
        stand_in(lambda _: (302, b"", {"Location": other.url})) as site,
    ):
        assert f"redirects to {other.url}" in fail(site.url)[1]
    assert other.requests == []


def test_an_older_site_under_a_prefix_is_recognised(fail):
    def answer(request):
        return (200, b'{"name": "prod"}') if request.path == "/ops/api/v1/clusters/prod/" else (404, b"", HTML)

    with stand_in(answer) as server:
        assert "older Scheduler UI" in fail(f"{server.url}/ops/")[1]


def test_a_private_ca_is_trusted_once_it_is_named(fail, tmp_path, monkeypatch):
    authority = trustme.CA()
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with stand_in(lambda request: (403, b'{"detail": "Reached."}'), tls) as server:
        assert "set SSL_CERT_FILE" in fail(server.url)[1]
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert "Cannot read the certificates" in fail(server.url)[1]
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        assert fail(server.url) == (1, "error: Reached.\n")


def test_an_address_that_never_answers_gives_3(fail):
    status, error = fail(f"http://127.0.0.1:{free_port()}")
    assert status == 3
    assert "Check --server." in error


def test_an_outage_is_not_waited_out_past_the_timeout(fail):
    with stand_in(lambda request: (503, b"")) as server:
        assert fail(server.url, "apply", "--timeout", "0")[0] == 3


@pytest.mark.parametrize("url", ["", "127.0.0.1:8000", "ftp://127.0.0.1", "http://ana:pw@127.0.0.1", "http://[::1"])
def test_a_malformed_address_is_refused(fail, url):
    status, error = fail(url)
    assert status == 2
    assert "--server takes an address" in error


@pytest.mark.parametrize(("token", "words"), [("", "is not set"), (f"Bearer {TOKEN}", "holds more than a token")])
def test_a_missing_or_malformed_token_is_refused(fail, monkeypatch, token, words):
    monkeypatch.setenv("SCHEDULER_UI_TOKEN", token)
    status, error = fail(f"http://127.0.0.1:{free_port()}")
    assert status == 2
    assert words in error


@pytest.mark.parametrize("proxy", ["ftp://127.0.0.1:1", "http://ana:hunter2@127.0.0.1:port"])
def test_an_unusable_proxy_is_named(fail, monkeypatch, proxy):
    monkeypatch.setenv("https_proxy", proxy)
    status, error = fail(f"http://127.0.0.1:{free_port()}")
    assert status == 2
    assert "HTTPS_PROXY" in error
    assert "hunter2" not in error
