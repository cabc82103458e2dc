"""Walks every route that the URL resolver knows, so that a new one is covered from its first day."""

import re
from contextlib import suppress
from itertools import product

import pytest
from django.apps import apps
from django.test import Client
from django.urls import Resolver404, URLResolver, get_resolver, resolve
from django.utils.regex_helper import normalize

from scheduler_ui.accounts.models import Token
from scheduler_ui.clusters import applications
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.model import Submission
from tests.support.factories import body_of, yarn_config
from tests.support.resource_manager import stand_in
from tests.support.users import ANA

OPEN = {"healthz", "readyz", "login", "admin:login"}
NEVER = "2999-01-01T00:00Z"
METHODS = ("get", "post", "put", "patch", "delete")
HIDDEN = {
    "hidden-yarn": yarn_config(
        {
            "root.queues": "hidden-queue",
            "root.hidden-queue.capacity": "100",
            "root.auto-queue-creation-v2.template.maximum-applications": "7",
        }
    ),
    "hidden-yunikorn": """partitions:
      - {name: default, queues: [{name: root, submitacl: '*', queues: [{name: hidden-queue}]}]}""",
}
PARTS = {"path": "root", "id": "planned-0001", "number": "1", "partition": "default", "form": "xml"}


def routes(resolver, prefix=""):
    for entry in resolver.url_patterns:
        regex = prefix + entry.pattern.regex.pattern.removeprefix("^")
        yield from routes(entry, regex) if isinstance(entry, URLResolver) else [(regex, entry.callback)]


def address_of(regex, view, cluster):
    """An address that leads to this route. A part with fixed choices takes one from the route's own words."""
    template, names = normalize(regex)[0]
    parts = PARTS | {"cluster": cluster}
    if model := re.match(r"admin/(\w+)/(\w+)/%", template):
        row = apps.get_model(*model.groups()).objects.order_by("pk").first()
        parts["object_id"] = parts["id"] = row.pk if row else 1
    choices = [[parts.get(name, "1"), *re.findall(r"[\w/-]+", regex)] for name in names]
    for values in product(*choices):
        address = "/" + template % dict(zip(names, values, strict=True))
        with suppress(Resolver404):
            if resolve(address).func is view:
                return address
    pytest.fail(f"No address leads to {regex}.")


def addresses(cluster):
    return [address_of(regex, view, cluster) for regex, view in routes(get_resolver())]


def visit(client, method, address):
    """The status, the body and the path at which redirects end."""
    reply = getattr(client, method)(address, follow=True, HTTP_ACCEPT_ENCODING="gzip")
    return reply.status_code, body_of(reply), reply.request["PATH_INFO"]


def is_about_a_cluster(address):
    return "/ws/v1/" in address or bool({"cluster", "object_id"} & resolve(address).kwargs.keys())


@pytest.fixture
def scheduler(plan):
    """What stands behind two live clusters, one of each kind, which are full of the word `hidden`."""
    with stand_in(lambda request: (404, b"{}")) as server:
        for name, config in HIDDEN.items():
            cluster = plan(config, "memory=100Gi,cores=100", name)
            applications.submit_application(cluster, Submission(queue="root.hidden-queue", name="hidden-job"), ANA)
            cluster.applications.update(document=b'{"name": "%s"}' % (b"hidden-job" * 200))
        Cluster.objects.filter(name__in=HIDDEN).update(urls=[server.url], allow_apply=True, sync_due_at=NEVER)
        yield server


def test_without_a_login_every_route_but_the_open_ones_is_refused(scheduler, client):
    let_in = set()
    for address, method in product({address for name in HIDDEN for address in addresses(name)}, METHODS):
        status, _, end = visit(client, method, address)
        if status != 401 and not (end != address and resolve(end).url_name == "login"):
            let_in.add(resolve(address).view_name)
    assert let_in == OPEN
    assert not scheduler.requests


@pytest.mark.slow
@pytest.mark.parametrize("credential", ["session", "token"])
def test_an_operator_of_another_cluster_is_refused_everywhere(scheduler, plan, member, admin_user, credential):
    def client_of(user):
        if credential == "token":
            return Client(HTTP_AUTHORIZATION=f"Bearer {Token.objects.issue(user, write=True)}")
        (client := Client()).force_login(user)
        return client

    def reachable(address):
        view = resolve(address)
        return hasattr(view.func, "cls") if credential == "token" else view.url_name != "logout"

    own = plan()
    insider, outsider = client_of(admin_user), client_of(member(own, "operators"))
    walk = [address for address in {address for name in HIDDEN for address in addresses(name)} if reachable(address)]
    seen_inside = {address: visit(insider, "get", address) for address in walk}  # It also fills the caches.
    assert sum(b"hidden-" in body for _, body, _ in seen_inside.values()) > 20
    scheduler.requests.clear()

    let_in = []
    for address, method in product(sorted(walk), METHODS):
        status, body, end = visit(outsider, method, address)
        refused = status in (403, 404, 405) or end == "/admin/"
        if b"hidden-" in body.replace(address.encode(), b"") or (is_about_a_cluster(address) and not refused):
            let_in.append(f"{method} {address}: {status}")
    assert let_in == []
    assert not scheduler.requests
