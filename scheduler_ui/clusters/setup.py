"""Adds clusters, and finds out which scheduler answers at an address."""

from collections.abc import Callable, Sequence
from contextlib import closing
from copy import copy
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from scheduler_ui.clusters import activity, settings_log
from scheduler_ui.clusters.changes import running_config
from scheduler_ui.clusters.changes.errors import InvalidConfig
from scheduler_ui.clusters.models import Cluster, Event
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import require_admin
from scheduler_ui.runtime.bulkhead import calling_scheduler
from scheduler_ui.schedulers import NAMES, get_scheduler
from scheduler_ui.schedulers.addresses import clean_url
from scheduler_ui.schedulers.files import find_config, parse_resources
from scheduler_ui.schedulers.live import Credentials, Identity, SchedulerRefused
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.release_names import require_release


class Discovery(NamedTuple):
    """The scheduler that answers at a cluster's addresses."""

    kind: str
    identity: Identity


@transaction.atomic
def add_planned(
    name: str,
    text: str,
    sizes: Sequence[str],
    site: dict[str, str],
    user: Visitor,
    release: str = "",
    notify: Callable[[str], None] | None = None,
    **fields: Any,
) -> Cluster:
    """Adds a planned cluster from a config file's text and its sizes as typed. Its queues are computed later.

    `notify` gets each note and warning about the file.
    """
    require_release(release)
    found = find_config(text, notify=notify)
    if notify:
        for warning in found.warnings:
            notify(warning.message)
    resources = parse_resources(list(sizes), found.scheduler)
    cluster = Cluster(
        name=name, kind=found.scheduler, resources=resources, site=found.site | site, release=release, **fields
    )
    require_admin(cluster, user)
    _insert(cluster, user)
    version = running_config.record_config(cluster, found.text, user)
    if not version.valid:
        raise InvalidConfig(version.findings)
    return cluster


def add_live(name: str, urls: Sequence[str], credentials: Credentials, user: Visitor, **fields: Any) -> Cluster:
    """Adds a live cluster for the scheduler that answers at these addresses. Its first sync comes later."""
    cluster = Cluster(name=name, urls=[clean_url(url) for url in urls], **fields)
    require_admin(cluster, user)
    cluster.full_clean(exclude=["kind"])
    cluster.credentials = credentials
    cluster.kind, identity = discover(cluster.urls, credentials)
    cluster.reveals_config = identity.reveals_config
    if cluster.namespace:
        require_kubernetes(cluster)
    _insert(cluster, user)
    return cluster


@transaction.atomic
def set_kubernetes_access(cluster: Cluster, namespace: str, kubeconfig: str, user: Visitor) -> None:
    """Tells a live cluster where its ConfigMaps are. `kubeconfig` is a path that must not come from a form."""
    require_admin(cluster, user)
    require_kubernetes(cluster)
    Cluster._meta.get_field("namespace").run_validators(namespace)
    cluster.lock()
    before = copy(cluster)
    cluster.record_change(namespace=namespace, kubeconfig=kubeconfig, poll_state={})
    settings_log.record_changes(before, cluster, ["namespace", "kubeconfig"], user)


def require_kubernetes(cluster: Cluster) -> None:
    if not (cluster.is_live and cluster.scheduler.uses_kubernetes):
        raise UnusableInput("This cluster reads no config from Kubernetes, so it takes no namespace or kubeconfig.")


def discover(urls: Sequence[str], credentials: Credentials) -> Discovery:
    """Finds out which scheduler answers at these addresses. Raises `SchedulerError` if none that we know does."""
    failures = []
    for kind in NAMES:
        try:
            with calling_scheduler(urls), closing(get_scheduler(kind).connect(urls, credentials)) as client:
                return Discovery(kind, client.identify())
        except SchedulerRefused as failure:
            failures.append(str(failure))
    raise SchedulerRefused(" ".join(dict.fromkeys(failures)))


def check_addresses(kind: str, urls: Sequence[str], credentials: Credentials) -> list[str]:
    """Returns a sentence for each address that is unusable, such as that of a dead standby."""
    if len(urls) == 1:  # `discover` has just used it.
        return []
    with calling_scheduler(urls), closing(get_scheduler(kind).connect(urls, credentials)) as client:
        return client.check_addresses()


def _insert(cluster: Cluster, user: Visitor) -> None:
    cluster.full_clean()
    try:
        with transaction.atomic():
            cluster.save()
            activity.record(cluster, Event.Action.SETTINGS, user, "Added the cluster.")
    except IntegrityError:  # A second click added it since the check above.
        raise ValidationError("There is already a cluster with this name.") from None
