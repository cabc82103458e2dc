"""The client of a YuniKorn scheduler, whose REST API only reads. Its config is changed through Kubernetes."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import (
    Application,
    Client,
    Credentials,
    Identity,
    KnownApplication,
    KubernetesAccess,
    Poll,
    SchedulerRefused,
    SchedulerUnreachable,
    failed_reads_as_unreachable,
)
from scheduler_ui.schedulers.writer import ConfigWriter
from scheduler_ui.schedulers.yunikorn.kubernetes import has_credentials
from scheduler_ui.schedulers.yunikorn.live import identity
from scheduler_ui.schedulers.yunikorn.live.applications import describe_application, process_id
from scheduler_ui.schedulers.yunikorn.live.listing import ADDRESSABLE_ID, fetch_application
from scheduler_ui.schedulers.yunikorn.live.poller import Poller, PollState
from scheduler_ui.schedulers.yunikorn.live.runs import RunKeys

CLUSTERS = "ws/v1/clusters"


class YuniKornClient(Client):
    def __init__(
        self, urls: Sequence[str], credentials: Credentials, kubernetes: KubernetesAccess | None = None
    ) -> None:
        self._connection = Connection(urls, credentials)
        self._kubernetes = kubernetes if kubernetes and has_credentials(kubernetes) else None

    def identify(self) -> Identity:
        clusters = identity.decode_clusters(self._connection.get(CLUSTERS))
        return identity.describe_identity(clusters, identity.read_config(self._connection))

    def check_addresses(self) -> list[str]:
        return self._connection.check_addresses(CLUSTERS, identity.decode_clusters)

    def poll(self, state: Mapping[str, Any], known: Mapping[str, KnownApplication]) -> Poll:
        poller = Poller(self._connection, msgspec.convert(state, PollState), known)
        poll = poller.poll()
        if self._kubernetes:
            from scheduler_ui.schedulers.yunikorn.kubernetes.polling import add_config_maps

            add_config_maps(poll, self._kubernetes, poller.running_config, state)
        return poll

    def config_writer(self, base: str, target: str) -> ConfigWriter:
        if self._kubernetes is None:
            raise SchedulerRefused("This worker has no access to Kubernetes. Export the draft instead.")
        from scheduler_ui.schedulers.yunikorn.kubernetes.writer import YuniKornConfigWriter

        running = identity.read_config(self._connection)
        if running is None:
            raise SchedulerUnreachable("YuniKorn did not say which config it runs.")
        return YuniKornConfigWriter(self._kubernetes, running, base, target)

    @failed_reads_as_unreachable()
    def find_application(self, application_id: str) -> Application | None:
        """Asks each partition for the application. YuniKorn answers by id only while it is active."""
        if not ADDRESSABLE_ID.fullmatch(application_id):
            return None
        for cluster in identity.decode_clusters(self._connection.get(CLUSTERS)):
            if found := fetch_application(self._connection, cluster.partition, application_id):
                record, document = found
                key = RunKeys(cluster.partition, {}, cluster.start_time).key_for(record)
                # The next sync, which has its events, begins its record. This fingerprint makes sure of that.
                digest = process_id(cluster.start_time)
                application = describe_application(record, document, key, digest, cluster.partition, None)
                application.observation = None
                return application
        return None

    def close(self) -> None:
        self._connection.close()
