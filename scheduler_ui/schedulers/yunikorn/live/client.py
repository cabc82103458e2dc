"""The client of a YuniKorn scheduler, whose REST API only reads."""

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
    Poll,
    failed_reads_as_unreachable,
)
from scheduler_ui.schedulers.yunikorn.live import identity
from scheduler_ui.schedulers.yunikorn.live.applications import describe_application, process_id
from scheduler_ui.schedulers.yunikorn.live.listing import ADDRESSABLE_ID, fetch_application
from scheduler_ui.schedulers.yunikorn.live.poller import Poller, PollState
from scheduler_ui.schedulers.yunikorn.live.runs import RunKeys

CLUSTERS = "ws/v1/clusters"


class YuniKornClient(Client):
    def __init__(self, urls: Sequence[str], credentials: Credentials) -> None:
        self._connection = Connection(urls, credentials)

    def identify(self) -> Identity:
        clusters = identity.decode_clusters(self._connection.get(CLUSTERS))
        return identity.describe_identity(clusters, identity.read_config(self._connection))

    def check_addresses(self) -> list[str]:
        return self._connection.check_addresses(CLUSTERS, identity.decode_clusters)

    def poll(self, state: Mapping[str, Any], known: Mapping[str, KnownApplication]) -> Poll:
        return Poller(self._connection, msgspec.convert(state, PollState), known).poll()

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
