"""Reads receivers' addresses, and sends notices to them through Apprise.

Apprise is slow to load, so it is imported where it is used. Its own log may quote an address, so none of it is shown.
"""

import logging
import re
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from django.conf import settings

from scheduler_ui.clusters.models import Receiver
from scheduler_ui.clusters.notices.notice import Notice, inert

if TYPE_CHECKING:
    from apprise import NotifyBase

logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").setLevel(logging.DEBUG)  # Only at this level does it say why a connection failed.
logging.getLogger("urllib3.connection").setLevel(logging.ERROR)  # Its warnings quote whole addresses.

DEADLINE_SECONDS = 20  # Apprise's own timeouts are shorter, but do not end a reply that trickles in.
SERVICES = {
    "slack": "Slack",
    "workflow": "Teams",
    "workflows": "Teams",
    "mailto": "Mail",
    "mailtos": "Mail",
    "json": "Webhook",
    "jsons": "Webhook",
}
# These options of Apprise read files, hide failures or hold a worker.
REFUSED_OPTIONS = ("template", "pgp", "pgppub", "pgpprv", "wkd", "optional", "retry", "wait")
# The first pattern that Apprise's log matches says why a notice failed.
CAUSES = {
    r"error=(\d{3})": "The receiver refused it, with HTTP status {}.",
    r"\((\d{3}), b['\"]": "The mail server refused it, with code {}.",
    r"CERTIFICATE_VERIFY_FAILED": "The receiver's certificate is not trusted.",
    r"\[SSL|STARTTLS": "The receiver does not speak TLS on this port.",
    r"timed out": "The receiver did not answer in time.",
    r"\[Errno -?\d+\] ([A-Za-z ]+)": "Cannot reach the receiver: {}.",
    r"closed|aborted": "The receiver hung up.",
    r"no Email recipients": "The address names nobody to send mail to.",
}
UNREADABLE = (
    "The address cannot be decrypted with this secret key. "
    "Enter it again in the admin, or give every process the SCHEDULER_UI_SECRET_KEY that it was saved with."
)


class Undelivered(Exception):
    """A notice cannot be sent. The message never quotes the address."""


def service_of(address: str) -> str:
    """Returns which service an address belongs to, such as "Slack". Raises `Undelivered` if it is unusable."""
    options = _parse(address)
    _instantiate(options)
    return SERVICES[options["schema"]]


def send(receiver: Receiver, notice: Notice) -> None:
    """Sends one notice, or raises `Undelivered`."""
    from apprise.conversion import text_to_markdown

    if receiver.address is None:
        raise Undelivered(UNREADABLE)
    service = _instantiate(_parse(receiver.address))
    title = f"{receiver.cluster.name}: {notice.title}"
    lines = [inert(line) for line in notice.lines]
    link = f"{settings.PUBLIC_URL.geturl() or receiver.site_url}/clusters/{receiver.cluster.name}/{notice.page}"
    if receiver.service == "Teams":  # It takes only Markdown, where a bare address is no link.
        body = "\n\n".join([*map(text_to_markdown, lines), f"[Open in Scheduler UI]({link})"])
        _notify(service, title=title, body=body, body_format="markdown", notify_type=notice.level)
    else:
        _notify(service, title=title, body="\n".join([*lines, link]), body_format="text", notify_type=notice.level)


def _parse(address: str) -> dict[str, Any]:
    """Returns Apprise's options for an address. A web address that is not Slack's or Teams' is a JSON webhook."""
    from apprise.plugins import url_to_dict

    if len(address.split()) > 1:
        raise Undelivered("An address has no spaces. Give each address a receiver of its own.")
    scheme = address.partition("://")[0].lower()
    if scheme not in ("http", "https", *SERVICES):
        raise Undelivered("An address starts with https://, http://, mailtos://, mailto://, slack:// or jsons://.")
    options = url_to_dict(address)
    if scheme not in SERVICES and not (options and options["schema"] in SERVICES):
        options = url_to_dict(scheme.replace("http", "json") + address[len(scheme) :].partition("?")[0])
        if options:
            options["params"] = dict(parse_qsl(urlsplit(address).query, keep_blank_values=True))
    if not options:
        raise Undelivered("The address has no valid host and port.")
    if refused := [name for name in REFUSED_OPTIONS if name in options["qsd"]]:
        raise Undelivered(f"The option “{refused[0]}” is not allowed in an address.")
    return options


def _instantiate(options: dict[str, Any]) -> "NotifyBase":
    from apprise import Apprise, AppriseAsset

    # Without a timeout of its own, Apprise does not use its one pool of threads, which hung receivers could fill.
    asset = AppriseAsset(app_id="Scheduler UI", app_desc="Scheduler UI", async_mode=False, service_timeout=0)
    service = Apprise.instantiate(options | {"include_image": False}, asset)
    if service is None:
        raise Undelivered(f"A part of this {SERVICES[options['schema']]} address is missing or malformed.")
    return service


def _notify(service: "NotifyBase", **message: Any) -> None:
    from apprise import Apprise, AppriseResult

    results = SimpleQueue[AppriseResult]()
    Thread(target=lambda: results.put(Apprise(service).notify(**message, log_level=logging.DEBUG)), daemon=True).start()
    try:
        result = results.get(timeout=DEADLINE_SECONDS)
    except Empty:
        raise Undelivered(CAUSES["timed out"]) from None
    with result:
        if not result:
            problems = [
                entry for entry in result.logs() if entry.level != "DEBUG" or entry.message.startswith("Socket")
            ]
            raise Undelivered(_cause_in(" ".join(entry.message for entry in problems)))


def _cause_in(log: str) -> str:
    for pattern, sentence in CAUSES.items():
        if match := re.search(pattern, log):
            return sentence.format(*match.groups())
    return "The receiver did not take it."
