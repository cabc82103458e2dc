"""Makes and resizes clusters."""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction

from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.changes.errors import InvalidConfig
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers import NAMES, get_scheduler
from scheduler_ui.schedulers.files import find_config, parse_resources
from scheduler_ui.schedulers.live import Credentials, Identity, SchedulerError, SchedulerUnreachable
from scheduler_ui.schedulers.model import UnusableInput

# The end of an address in a scheduler's API or web pages. A gateway's own path may hold `/cluster/` too.
PAGE = re.compile(r"/(ws/v1|ui2|cluster/(apps?|cluster|nodes|scheduler))(/.*)?$|/cluster/?$")


@transaction.atomic
def add_planned(
    name: str, text: str, sizes: Sequence[str], site: dict[str, str], author: str, **fields: Any
) -> Cluster:
    """From a config file's text and sizes as typed. Its queues are then due to be computed."""
    found = find_config(text)
    resources = parse_resources(list(sizes), found.scheduler)
    cluster = Cluster(name=name, kind=found.scheduler, resources=resources, site=found.site | site, **fields)
    cluster.full_clean()
    cluster.save()
    version = drafts.record_running(cluster, found.text, author)
    if not version.valid:
        raise InvalidConfig(version.findings)
    return cluster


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


def discover(urls: Sequence[str], credentials: Credentials) -> tuple[str, Identity]:
    """Which scheduler answers at these addresses."""
    failures = []
    for kind in NAMES:
        try:
            with closing(get_scheduler(kind).connect(urls, credentials)) as client:
                return kind, client.identify()
        except SchedulerUnreachable:
            raise
        except SchedulerError as failure:
            failures.append(str(failure))
    raise SchedulerUnreachable(" ".join(dict.fromkeys(failures)))


def add_live(name: str, urls: Sequence[str], credentials: Credentials, **fields: Any) -> Cluster:
    """Its first sync is then due."""
    cluster = Cluster(name=name, urls=[clean_url(url) for url in urls], credentials=credentials, **fields)
    cluster.full_clean(exclude=["kind"])
    cluster.kind, _ = discover(cluster.urls, credentials)
    cluster.save()
    return cluster
