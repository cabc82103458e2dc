"""Lists hold what the scheduler now lists. Asking by id also finds what it has dropped."""

import msgspec
from django.db.models import Q, QuerySet
from django.http import HttpResponseBase
from rest_framework.exceptions import NotFound, ParseError
from rest_framework.request import Request

from api.protocol import stream_documents
from api.yunikorn.base import YuniKornView, queue_path
from scheduler_ui.clusters.applications import find_application
from scheduler_ui.clusters.models import Application
from scheduler_ui.clusters.models.application import UNFINISHED, VANISHED
from scheduler_ui.schedulers.yunikorn.live.runs import REJECTED

ACTIVE = Q(phase__in=UNFINISHED)
LISTS = {
    "active": ACTIVE,
    "rejected": Q(key__startswith=REJECTED),
    "completed": ~ACTIVE & ~Q(key__startswith=REJECTED),
}
STATUSES = ("new", "accepted", "running", "completing", "failing", "resuming")


class ListView(YuniKornView):
    def listed(self, partition: str, state: str, allowed: tuple[str, ...]) -> QuerySet[Application]:
        state, status = state.lower(), next(iter(self.request.GET.getlist("status")), "").lower()
        if state not in allowed:
            raise ParseError(f"Only following application states are allowed: {', '.join(allowed)}")
        applications = self.cluster.applications.filter(LISTS[state], listed=True, partition=partition)
        if state != "active" or not status:
            return applications
        if status not in STATUSES:
            raise ParseError(f"Only following active statuses are allowed: {','.join(STATUSES)}")
        return applications.filter(state=status.title())

    def documents(self, applications: QuerySet[Application]) -> HttpResponseBase:
        return self.stream(stream_documents(applications, b"[", b"]\n", b"[]\n"))


class PartitionApplications(ListView):
    def get(self, request: Request, partition: str, state: str) -> HttpResponseBase:
        self.require_partition(partition)
        return self.documents(self.listed(partition, state, tuple(LISTS)))


class QueueApplicationsByState(ListView):
    def get(self, request: Request, partition: str, queue: str, state: str) -> HttpResponseBase:
        path = self.require_queue(partition, queue)
        return self.documents(self.listed(partition, state, ("active",)).filter(queue=path))


class QueueApplications(ListView):
    def get(self, request: Request, partition: str, queue: str) -> HttpResponseBase:
        queue_path(queue)  # Only here does a bad name come before an unknown partition.
        path = self.require_queue(partition, queue)
        return self.documents(self.cluster.applications.filter(ACTIVE, listed=True, partition=partition, queue=path))


class OneApplication(YuniKornView):
    """As on the scheduler, one in its completed or rejected list is not found."""

    def get(self, request: Request, partition: str, application: str, queue: str = "") -> HttpResponseBase:
        self.require_partition(partition)
        place = {"partition": partition} | ({"queue": self.require_queue(partition, queue)} if queue else {})
        runs = self.cluster.applications.filter(application_id=application, **place)
        for document in runs.filter(ACTIVE).values_list("document", flat=True):
            return self.reply(document)
        find_application(self.cluster, application, ask_scheduler=self.is_viewer)
        found = runs.newest_run(application)
        if found is None or (found.listed and found.phase not in UNFINISHED):
            raise NotFound("Application not found")
        if found.phase != VANISHED:
            return self.reply(found.document)
        last_seen = msgspec.json.decode(found.document, type=dict[str, msgspec.Raw])
        return self.reply(msgspec.json.encode(last_seen | {"applicationState": VANISHED.title()}))
