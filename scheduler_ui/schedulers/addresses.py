"""Turns what people type or paste into the address of a scheduler."""

import ipaddress
import re
from urllib.parse import SplitResult, urlsplit

from scheduler_ui.schedulers.model import UnusableInput

# What follows the scheduler's own address in a pasted one. A gateway's path may hold `/cluster/` too.
PAGE_PATH = re.compile(
    r"""
      /(ws/v1|ui2|cluster/(apps?|cluster|nodes|scheduler))(/.*)?$
    | (?<=/resourcemanager)/v1(/.*)?$  # Knox
    | /cluster/?$
    """,
    re.VERBOSE,
)
HOST_NAME = re.compile(r"[\w.-]+")


def clean_url(typed: str) -> str:
    """Returns the scheduler's base address. Adds a missing `http://`, and removes the path of a page or an endpoint.

    Raises `UnusableInput` if it is not an HTTP address, or holds credentials.
    """
    text = typed.strip()
    if "://" not in text:
        text = f"http://{text}"
    try:
        url = _parse(text)
    except ValueError:
        raise UnusableInput("That is not a valid address. One looks like http://rm.example.com:8088.") from None
    if "@" in url.netloc:
        raise UnusableInput("Give the user and password as credentials, not in the address, which others can see.")
    path = PAGE_PATH.sub("", url.path).rstrip("/")
    return f"{url.scheme}://{url.netloc}{path}"


def _parse(text: str) -> SplitResult:
    """Splits an address into its parts. Raises `ValueError` if no HTTP request could be sent to it."""
    url = urlsplit(text)
    host = url.hostname or ""
    if url.scheme not in ("http", "https") or url.port == 0 or not text.isprintable():
        raise ValueError(text)
    if ":" in host:
        ipaddress.IPv6Address(host)
    elif HOST_NAME.fullmatch(host):
        host.encode("idna")  # Refuses an empty or overlong label, as in `127.0.0.1..`.
    else:
        raise ValueError(text)
    return url
