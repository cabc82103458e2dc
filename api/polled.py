"""Builds the long lists that clients poll as soon as their cluster changes, so that the next poll finds them cached."""

import logging
import math
import threading
import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

from cachetools import TTLCache
from django.db import connection
from django.http import HttpRequest, HttpResponseBase

from scheduler_ui.clusters.models import Cluster

logger = logging.getLogger(__name__)

POLLED_FOR_SECONDS = 120  # After its client's last request.
MAX_ADDRESSES = 32
LOOK_EVERY_SECONDS = 0.05


@dataclass
class PolledList:
    request: HttpRequest
    cluster_id: int
    revision: int  # That of the cached body.
    refreshes_left: float  # Just one at first, since many addresses hold a time, and never come again.


class PolledLists:
    """Repeats recent requests in a thread, with their own credentials, whenever their cluster's revision rises."""

    def __init__(self, answer: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.answer = answer
        self.by_address: TTLCache[str, PolledList] = TTLCache(MAX_ADDRESSES, POLLED_FOR_SECONDS)
        self.thread: threading.Thread | None = None
        self.lock = threading.Lock()

    def add(self, request: HttpRequest, cluster: Cluster) -> None:
        """Notes a request that was just answered at the cluster's revision."""
        address = request.get_full_path()
        with self.lock:
            refreshes = math.inf if address in self.by_address else 1
            self.by_address[address] = PolledList(copy(request), cluster.pk, cluster.revision, refreshes)
            if self.thread is None:
                self.thread = threading.Thread(target=self._run, name="polled-lists", daemon=True)
                self.thread.start()

    def _run(self) -> None:
        while polled := self._list_or_end():
            try:
                self._refresh(polled)
            except Exception:
                logger.exception("Cannot refresh the polled lists")
                connection.close()
                with self.lock:
                    self.by_address.clear()  # Their clients' next requests add them again.
            time.sleep(LOOK_EVERY_SECONDS)
        connection.close()

    def _list_or_end(self) -> list[PolledList]:
        with self.lock:
            with self.by_address.timer:  # Stops its clock, so that nothing expires while it is listed.
                polled = list(self.by_address.values())
            if not polled:
                self.thread = None
            return polled

    def _refresh(self, polled: list[PolledList]) -> None:
        revisions = dict(Cluster.objects.values_list("pk", "revision"))
        for each in polled:
            revision = revisions.get(each.cluster_id, each.revision)
            if revision > each.revision and each.refreshes_left:
                each.refreshes_left -= 1
                each.revision = revision
                self.answer(each.request).close()
