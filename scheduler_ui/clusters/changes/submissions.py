"""Reads what was submitted to a cluster lately, to try it under a new config."""

from collections import Counter
from datetime import timedelta

from django.db.models import Count
from django.utils import timezone
from msgspec import json

from scheduler_ui.clusters.changes.scenarios import planned_applications
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.changes.placements import PastSubmission
from scheduler_ui.schedulers.model import Submission

PERIOD = timedelta(days=7)


def recent_submissions(cluster: Cluster, *configs: str) -> list[PastSubmission]:
    """Returns last week's distinct submissions, most frequent first. On a planned cluster, it returns them all.

    Applications count as alike unless they differ in their user, their queue, or something that the placement rules of
    these configs may read.
    """
    if not cluster.is_live:
        known = Counter(json.encode(each.submission) for each in planned_applications(cluster))
        return [PastSubmission(json.decode(text, type=Submission), count) for text, count in known.most_common()]
    rules = _global_values(cluster, configs)
    columns = ["user", "queue", "tag_lines"]
    if "application" in rules:  # As in %application and applicationName. Names are slow to read, and mostly unique.
        columns.append("name")
    recent = cluster.applications.filter(submitted_at__gte=timezone.now() - PERIOD).exclude(queue="")
    counts: Counter[tuple[str, ...]] = Counter()
    for row in recent.values(*columns).annotate(count=Count("pk")).iterator():
        tags = [tag for tag in row["tag_lines"].split("\n") if "=" in tag and tag.partition("=")[0].lower() in rules]
        counts[row["user"], row["queue"], row.get("name", Submission().name), *tags] += row["count"]
    return [
        PastSubmission(Submission(user, name=name, tags=dict(tag.split("=", 1) for tag in tags)), count, ran_in=queue)
        for (user, queue, name, *tags), count in counts.most_common()
    ]


def _global_values(cluster: Cluster, configs: tuple[str, ...]) -> str:
    """Returns the values of the configs' global settings, which hold the placement rules, as one lower-case text."""
    values: list[str] = []
    for config in configs:
        values += cluster.scheduler.written_settings(config, "").values()
    return " ".join(values).lower()
