"""Which addresses are taken, what each service gets, and what is said of a failure."""

import socket
import ssl
from urllib.parse import urlsplit

import pytest
import trustme

from scheduler_ui.clusters.notices import sending
from scheduler_ui.clusters.notices.notice import Notice
from scheduler_ui.clusters.notices.sending import Undelivered, send, service_of
from tests.support.real import free_port
from tests.support.receivers import mail_server, webhook

MARKUP = "<!channel> <at>ana</at> <a href=x>y</a> @here [pay](https://pay.example) **now**\r\nBcc: eve@example.com"
NOTICE = Notice("A title", [f"Note: {MARKUP}"], "versions/2/", "warning")
LINK = "http://localhost:8000/clusters/plan/versions/2/"
TEAMS_PATH = "workflows/abc123/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=Ab-c"


@pytest.fixture
def tls_hook():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with webhook(context) as server:
        yield server


def assert_inert(body, link=LINK):
    note, *_, last = body.splitlines()
    assert last == link
    assert "Bcc" in note
    assert not [markup for markup in ("<", "@here", "](", "://") if markup in note]


def failure(receiver):
    with pytest.raises(Undelivered) as raised:
        send(receiver, NOTICE)
    return str(raised.value)


@pytest.mark.parametrize(
    ("address", "service"),
    [
        ("https://hooks.slack.com/services/T000/B000/XXXX", "Slack"),
        ("slack://xoxb-1234-abcd/#ops", "Slack"),
        (f"https://prod-1.westus.logic.azure.com:443/{TEAMS_PATH}", "Teams"),
        (f"https://a.b.environment.api.powerplatform.com:443/powerautomate/automations/direct/{TEAMS_PATH}", "Teams"),
        ("mailtos://ui:secret@smtp.example.com?from=ui@example.com&to=ops@example.com", "Mail"),
        ("https://example.com/hook?template=1", "Webhook"),
        ("jsons://example.com/hook?+Authorization=Bearer%20secret", "Webhook"),
    ],
)
def test_an_address_is_recognised(address, service):
    assert service_of(address) == service


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("syslog://", "starts with"),
        ("file:///secret", "starts with"),
        ("secret@example.com", "starts with"),
        ("https://", "no valid host"),
        ("http://[secret/", "no valid host"),
        ("http://example.com:secret/", "no valid host"),
        ("slack://secret", "missing or malformed"),
        ("https://example.com/secret https://example.com/b", "no spaces"),
        ("slack://T000/B000/secret?Template=/tmp/card.json", "“template” is not allowed"),
        ("https://hooks.slack.com/services/T000/B000/secret?template=/tmp/card.json", "“template” is not allowed"),
        ("mailtos://ui:secret@example.com?pgpprv=/tmp/key", "“pgpprv” is not allowed"),
    ],
)
def test_an_unusable_address_is_refused_without_being_quoted(address, words, capfd):
    with pytest.raises(Undelivered, match=words) as raised:
        service_of(address)
    assert "secret" not in str(raised.value) + capfd.readouterr().err


def test_a_webhook_gets_json_at_its_very_address(add_receiver, hook):
    send(add_receiver(f"{hook.url}/a/b:c@d%2Fe/?token=x%2By&format=raw"), NOTICE)
    (notice,) = hook.notices
    assert hook.requests[0].path == "/a/b:c@d%2Fe/?token=x%2By&format=raw"
    assert (notice["title"], notice["type"]) == ("plan: A title", "warning")
    assert_inert(notice["message"])


def test_links_lead_to_the_public_address(add_receiver, hook, settings):
    settings.PUBLIC_URL = urlsplit("https://ops.example.com/scheduler")
    send(add_receiver(hook.url), NOTICE)
    assert_inert(hook.notices[0]["message"], "https://ops.example.com/scheduler/clusters/plan/versions/2/")


def test_slack_gets_plain_text(add_receiver, hook, monkeypatch):
    receiver = add_receiver("https://hooks.slack.com/services/T000/B000/XXXX")
    slack = type(sending._instantiate(sending._parse(receiver.address)))
    monkeypatch.setattr(slack, "webhook_url", hook.url)
    send(receiver, NOTICE)
    (notice,) = hook.notices
    assert (hook.requests[0].path, notice["mrkdwn"]) == ("/T000/B000/XXXX", False)
    assert_inert(notice["attachments"][0]["text"])


def test_teams_gets_a_card_with_one_link_and_no_mention(add_receiver, tls_hook):
    send(add_receiver(f"workflows://127.0.0.1:{tls_hook.server_port}/abc/def?verify=no"), NOTICE)
    card = tls_hook.notices[0]["attachments"][0]["content"]
    title, body = (block["text"] for block in card["body"])
    assert (title, card["msteams"].get("entities")) == ("plan: A title", None)
    assert "**" not in body
    assert_inert(body, f"[Open in Scheduler UI]({LINK})")


def test_mail_is_plain_text_with_only_our_headers(add_receiver):
    with mail_server() as server:
        send(add_receiver(f"{server.address}&to=ops@example.com"), NOTICE)
    (mail,) = server.mails
    assert (mail["Subject"], mail["To"], mail["Bcc"]) == ("plan: A title", "ops@example.com", None)
    assert mail.get_content_type() == "text/plain"
    assert_inert(mail.get_content())


def test_a_failure_says_why_and_quotes_no_address(add_receiver, hook, tls_hook, capfd):
    hook.status = 404
    with mail_server() as mail:
        causes = {
            f"{hook.url}/secret": "The receiver refused it, with HTTP status 404.",
            f"{tls_hook.url}/secret": "The receiver's certificate is not trusted.",
            f"https://127.0.0.1:{hook.server_port}/secret": "The receiver does not speak TLS on this port.",
            f"http://127.0.0.1:{free_port()}/secret": "Cannot reach the receiver: Connection refused.",
            f"{mail.address}&to=nobody@example.com": "The mail server refused it, with code 550.",
        }
        assert {address: failure(add_receiver(address, address)) for address in causes} == causes
    assert "secret" not in capfd.readouterr().err


def test_a_hung_receiver_is_given_up_whatever_its_address_says(add_receiver, monkeypatch):
    monkeypatch.setattr(sending, "DEADLINE_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        receiver = add_receiver(f"json://127.0.0.1:{silent.getsockname()[1]}/?rto=600")
        assert failure(receiver) == "The receiver did not answer in time."
