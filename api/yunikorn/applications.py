"""YuniKorn's endpoints for applications. A list holds what the scheduler lists now."""

from django.db.models import Q, QuerySet
from django.http import HttpResponseBase
from rest_framework.exceptions import NotFound, ParseError
from rest_framework.request import Request

from api.protocol import stream_documents
from api.yunikorn.base import YuniKornView, parse_queue_path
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
    """The base of the lists of applications."""

    def find_applications(self, partition: str, state: str, allowed: tuple[str, ...]) -> QuerySet[Application]:
        """Returns the list named `state`, narrowed by the `status` parameter. Raises a 400 unless it is `allowed`."""
        state = state.lower()
        status = next(iter(self.request.GET.getlist("status")), "").lower()
        if state not in allowed:
            raise ParseError(f"Only following application states are allowed: {', '.join(allowed)}")
        applications = self.cluster.applications.filter(LISTS[state], listed=True, partition=partition)
        if state != "active" or not status:
            return applications
        if status not in STATUSES:
            raise ParseError(f"Only following active statuses are allowed: {','.join(STATUSES)}")
        return applications.filter(state=status.title())

    def stream_list(self, applications: QuerySet[Application]) -> HttpResponseBase:
        return self.stream(stream_documents(applications, b"[", b"]\n", b"[]\n"))


class PartitionApplications(ListView):
    def get(self, request: Request, partition: str, state: str) -> HttpResponseBase:
        self.require_partition(partition)
        return self.stream_list(self.find_applications(partition, state, tuple(LISTS)))


class QueueApplicationsByState(ListView):
    def get(self, request: Request, partition: str, queue: str, state: str) -> HttpResponseBase:
        path = self.require_queue(partition, queue)
        return self.stream_list(self.find_applications(partition, state, ("active",)).filter(queue=path))


class QueueApplications(ListView):
    def get(self, request: Request, partition: str, queue: str) -> HttpResponseBase:
        parse_queue_path(queue)  # On this path alone, YuniKorn checks the queue's name before the partition.
        path = self.require_queue(partition, queue)
        return self.stream_list(self.cluster.applications.filter(ACTIVE, listed=True, partition=partition, queue=path))


class ApplicationDetail(YuniKornView):
    """Serves an active application, or one that finished and that the scheduler has dropped since.

    As on the scheduler, one in the completed or rejected list is not found. Nor is one whose end we did not see.
    """

    def get(self, request: Request, partition: str, application: str, queue: str = "") -> HttpResponseBase:
        self.require_partition(partition)
        runs = self.cluster.applications.filter(application_id=application, partition=partition)
        if queue:
            runs = runs.filter(queue=self.require_queue(partition, queue))
        for document in runs.filter(ACTIVE).values_list("document", flat=True):
            return self.reply(document)
        find_application(self.cluster, application, ask_scheduler=self.is_viewer)  # Stores one that is new to us.
        found = runs.newest_run(application)
        if found is None or found.phase == VANISHED or (found.listed and found.phase not in UNFINISHED):
            raise NotFound("Application not found")
        return self.reply(found.document)
