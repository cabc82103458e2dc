"""The client of a YuniKorn scheduler, whose REST API only reads."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import (
    Application,
    Client,
    Credentials,
    Identity,
    Known,
    Poll,
    SchedulerRefused,
    SchedulerUnreachable,
)
from scheduler_ui.schedulers.yunikorn.live import applications, replies
from scheduler_ui.schedulers.yunikorn.live.listing import ADDRESSABLE, active_record
from scheduler_ui.schedulers.yunikorn.live.poller import Look, Memo
from scheduler_ui.schedulers.yunikorn.live.runs import Runs


class YuniKornClient(Client):
    def __init__(self, urls: Sequence[str], credentials: Credentials) -> None:
        self._connection = Connection(urls, credentials)

    def identify(self) -> Identity:
        with _expecting_yunikorn():
            return _identity(self._connection.get("ws/v1/clusters"))

    def check_addresses(self) -> list[str]:
        return self._connection.check_addresses("ws/v1/clusters", _expecting_yunikorn()(_clusters))

    def poll(self, memo: Mapping[str, Any], known: Mapping[str, Known]) -> Poll:
        remembered = msgspec.convert(memo, Memo)
        self._connection.prefer(remembered.url)
        spent = self._connection.seconds
        with _expecting_yunikorn():
            clusters = self._connection.get("ws/v1/clusters")
            poll = Look(self._connection, remembered, known).take(_identity(clusters), clusters)
        poll.scheduler_seconds = self._connection.seconds - spent
        return poll

    def find_application(self, application_id: str) -> Application | None:
        """YuniKorn answers by id for active ones only."""
        if not ADDRESSABLE.fullmatch(application_id):
            return None
        with _expecting_yunikorn():
            for cluster in _clusters(self._connection.get("ws/v1/clusters")):
                if found := active_record(self._connection, cluster.partition, application_id):
                    record, document = found
                    key = Runs(cluster.partition, {}).key(record)
                    return applications.row(record, document, key, cluster.partition, None)
        return None

    def close(self) -> None:
        self._connection.close()


@contextmanager
def _expecting_yunikorn() -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SchedulerRefused(f"The reply is not one of YuniKorn's: {error}") from None


def _clusters(body: bytes) -> list[replies.Cluster]:
    """One for each partition."""
    return msgspec.json.decode(body, type=list[replies.Cluster])


def _identity(body: bytes) -> Identity:
    clusters = _clusters(body)
    if not clusters:
        # Its empty lists would say that every application has vanished.
        raise SchedulerUnreachable("YuniKorn has no partitions yet. It may still be starting.")
    builds = (build.get("buildVersion", "") for build in clusters[0].rm_build_information if build)
    return Identity(release=next(builds, "").removeprefix("v"), reveals_config=True)
