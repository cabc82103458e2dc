"""Reads what was submitted to a cluster lately, to try it under a new config."""

from collections import Counter
from datetime import timedelta

from django.db.models import BinaryField, Count, ExpressionWrapper, F, Max
from django.utils import timezone
from msgspec import Raw, json
from msgspec.structs import replace

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.application import RecordField
from scheduler_ui.clusters.scenarios import planned_applications
from scheduler_ui.schedulers.changes.placements import MAX_TRIED, PastSubmission
from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.record import Record

PERIOD = timedelta(days=7)

Alike = tuple[str, ...]  # A user, a queue, a name and any tags.


class RecordOutline(Record):
    """A record whose long lists are left as JSON, since decoding them takes most of the time."""

    stretches: Raw = Raw()  # type: ignore[assignment]
    waits: Raw = Raw()  # type: ignore[assignment]


def recent_submissions(cluster: Cluster, *configs: str) -> list[PastSubmission]:
    """Returns last week's distinct submissions, most frequent first. On a planned cluster, it returns them all.

    Applications count as alike unless they differ in their user, their queue, or something that the placement rules of
    these configs may read.
    """
    if not cluster.is_live:
        known = Counter(json.encode(each.submission) for each in planned_applications(cluster))
        return [PastSubmission(json.decode(text, type=Submission), count) for text, count in known.most_common()]
    counts, newest = _count_alike(cluster, _global_values(cluster, configs))
    tried = [newest[alike] for alike, _ in counts.most_common(MAX_TRIED)]
    records = _read_outlines(cluster, tried)
    past = []
    for alike, count in counts.most_common():
        user, queue, name, *tags = alike
        submission = Submission(user, name=name, tags=dict(tag.split("=", 1) for tag in tags))
        if record := records.get(newest[alike]):
            submission = replace(submission, groups=record.groups, queue=record.requested_queue)
        past.append(PastSubmission(submission, count, ran_in=queue))
    return past


def _count_alike(cluster: Cluster, rules: str) -> tuple[Counter[Alike], dict[Alike, int]]:
    """Returns how many of last week's applications were alike, and the primary key of the newest of each kind."""
    columns = ["user", "queue", "tag_lines"]
    if "application" in rules:  # As in %application and applicationName. Names are slow to read, and mostly unique.
        columns.append("name")
    recent = cluster.applications.filter(submitted_at__gte=timezone.now() - PERIOD).exclude(queue="")
    counts: Counter[Alike] = Counter()
    newest: dict[Alike, int] = {}
    for row in recent.values(*columns).annotate(count=Count("pk"), newest=Max("pk")).iterator():
        tags = [tag for tag in row["tag_lines"].split("\n") if "=" in tag and tag.partition("=")[0].lower() in rules]
        alike = (row["user"], row["queue"], row.get("name", Submission().name), *tags)
        counts[alike] += row["count"]
        newest[alike] = max(row["newest"], newest.get(alike, 0))
    return counts, newest


def _read_outlines(cluster: Cluster, pks: list[int]) -> dict[int, RecordOutline]:
    """Returns the outlines of these applications' records, by primary key."""
    as_stored = ExpressionWrapper(F("record"), output_field=BinaryField())
    rows = cluster.applications.filter(pk__in=pks).values_list("pk", as_stored)
    return {pk: json.decode(RecordField.decompress(stored), type=RecordOutline) for pk, stored in rows if stored}


def _global_values(cluster: Cluster, configs: tuple[str, ...]) -> str:
    """Returns the values of the configs' global settings, which hold the placement rules, as one lower-case text."""
    values: list[str] = []
    for config in configs:
        values += cluster.scheduler.written_settings(config, "").values()
    return " ".join(values).lower()
