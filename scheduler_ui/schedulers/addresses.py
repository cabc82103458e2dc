"""Turns what people type or paste into the address of a scheduler."""

import re
from urllib.parse import urlsplit

from scheduler_ui.schedulers.model import UnusableInput

# The end of an address in a scheduler's API or web pages. A gateway's own path may hold `/cluster/` too.
PAGE = re.compile(r"/(ws/v1|ui2|cluster/(apps?|cluster|nodes|scheduler))(/.*)?$|/cluster/?$")


def clean_url(typed: str) -> str:
    """People paste addresses from a browser, with a page's path or with no scheme."""
    try:
        url = urlsplit(typed.strip() if "://" in typed else f"http://{typed.strip()}")
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UnusableInput("An address looks like http://rm.example.com:8088.")
    if url.username:
        raise UnusableInput("Give the user and password as credentials, not in the address, which others can see.")
    return f"{url.scheme}://{url.netloc}{PAGE.sub('', url.path).rstrip('/')}"
