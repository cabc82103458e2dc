"""The order in which a queue serves its waiting applications."""

from django.db.models import Case, QuerySet, When
from django.db.models.functions import Coalesce

from scheduler_ui.clusters.models import Application

APP_LIMIT_REASONS = ("queue_app_limit", "user_app_limit")


def in_serving_order(applications: QuerySet[Application]) -> QuerySet[Application]:
    """Returns those of the applications that wait, by priority and then by age.

    Those that a limit on applications holds come last, since a scheduler serves the others before it admits more.
    """
    is_not_admitted = Case(When(reason__in=APP_LIMIT_REASONS, then=True), default=False)
    waiting = applications.filter(waiting_since__isnull=False)
    return waiting.order_by(is_not_admitted, Coalesce("priority", 0).desc(), "submitted_at", "pk")


def place_in_line(application: Application) -> int | None:
    """Returns an application's place among those that wait in its queue, from 1."""
    if not application.waiting_since:
        return None
    in_queue = Application.objects.filter(cluster=application.cluster_id, queue=application.queue)
    line = list(in_serving_order(in_queue).values_list("pk", flat=True))
    return line.index(application.pk) + 1 if application.pk in line else None
