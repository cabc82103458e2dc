"""Builds a live cluster of any size with no scheduler behind it, and lists the addresses of its pages."""

from datetime import timedelta

from django.contrib import admin
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.batches import batches, insert_rows
from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Application, Node, UsageSample
from scheduler_ui.clusters.models.application import STILL_WAITS, UNFINISHED
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.record import Demand, Record, to_seconds
from tests.support.factories import yarn_config
from tests.support.users import ANA, BO

LEAVES_PER_TEAM = 49
CONTAINER = {"memory-mb": 8192, "vcores": 2}
LEAF = "root.team-0.queue-0"
STATES = {"waiting": "ACCEPTED", "running": "RUNNING", "finished": "FINISHED", "failed": "FAILED"}


def large_config(teams):
    properties = {"root.queues": ",".join(f"team-{team}" for team in range(teams))}
    for number in range(teams):
        team = f"root.team-{number}"
        properties[f"{team}.capacity"] = "1w"
        properties[f"{team}.queues"] = ",".join(f"queue-{leaf}" for leaf in range(LEAVES_PER_TEAM))
        properties[f"{team}.auto-queue-creation-v2.enabled"] = "true"
        properties[f"{team}.auto-queue-creation-v2.leaf-template.capacity"] = "2w"
        properties |= {f"{team}.queue-{leaf}.capacity": f"{leaf % 5 + 1}w" for leaf in range(LEAVES_PER_TEAM)}
    return yarn_config(properties)


@transaction.atomic
def large_cluster(teams, applications, name="large"):
    """Builds a cluster with 50 queues for each team.

    Version 2 is an applied change and version 3 is a draft. Both resize every queue.
    """
    size = f"memory={teams * 25 * 256}Gi,cores={teams * 25 * 64}"
    cluster = setup.add_planned(name, large_config(teams), [size], {}, ANA)
    add_applications(cluster, teams, applications)
    recompute(cluster)
    workflow.apply(draft_new_weight(cluster, "2w", ANA), ANA)
    recompute(cluster)
    draft_new_weight(cluster, "3w", BO)
    add_nodes_and_history(cluster, teams * 25)
    limits = [live.Limit("AM memory", user, 4096, "memory-mb", user=f"user-{user}") for user in range(teams * 5)]
    cluster.queues.filter(path=LEAF).update(limits=limits)
    cluster.update(urls=["http://127.0.0.1:1"], synced_at=timezone.now(), sync_seconds=86_400, allow_apply=True)
    return cluster


def draft_new_weight(cluster, weight, author):
    config = cluster.scheduler.edit(cluster.version.config, [Edit("set", "root.team-0", "capacity", weight)])
    return workflow.create(drafts.propose(cluster, config), author)


def phase_of(number, count):
    """Returns an application's phase. The newest 1% wait or run, and a tenth of the others have failed."""
    if count - number <= max(count // 100, 10):
        return "running" if number % 2 else "waiting"
    return "finished" if number % 10 else "failed"


def typical_record(phase, submitted):
    """Returns the record of an application that waited for a minute, and then ran for twenty unless it still waits."""
    record = Record(submitted, submitted, LEAF, reason="queue_am_limit").extended_to(submitted + 60)
    if phase != "waiting":
        record.started = record.until
        record.reason = ""
        for containers in range(1, 21):
            record.demand = Demand({name: amount * containers for name, amount in CONTAINER.items()}, containers)
            record.advance(record.until + 60)
        record.ended = None if phase == "running" else record.until
    return record


def typical_columns(cluster, phase, fields):
    """Returns the database values of an application in this phase, by column."""
    submitted_at = timezone.now() - timedelta(hours=1)
    report = live.Application("", 0, "", "", "", "", STATES[phase], phase, submitted_at, b"", type="SPARK")
    if phase == "running":
        report.allocated = CONTAINER
    if phase == "waiting":
        report.pending = CONTAINER
        report.waiting = live.Waiting("queue_am_limit", "The AM limit is reached.")
    row = Application.from_report(cluster, report, None)
    row.set_record(typical_record(phase, to_seconds(submitted_at)))
    row.needs_counting = phase in UNFINISHED
    return {field.column: field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields}


def add_applications(cluster, teams, count):
    """Inserts applications with plain SQL, since model objects would take minutes."""
    now = timezone.now()
    fields = [field for field in Application._meta.fields if not field.primary_key]
    columns_by_phase = {phase: typical_columns(cluster, phase, fields) for phase in STATES}

    def build_row(number):
        application_id = f"application_1767225600000_{number:06}"
        name = f"orders-daily-{number * 7919 % 100_003}"
        submitted_at = now - timedelta(seconds=10 * (count - number))
        row = columns_by_phase[phase_of(number, count)] | {
            "key": application_id,
            "application_id": application_id,
            "name": name,
            "queue": f"root.team-{number // 2 % teams}.queue-{number // 7 % LEAVES_PER_TEAM}",
            "user": f"user-{number % 500}",
            "search_text": f"{application_id} {name}",
            "submitted_at": connection.ops.adapt_datetimefield_value(submitted_at),
            # As long as the ResourceManager's. The newest has none, so that its page has nothing to parse.
            "document": b"" if number == count - 1 else b" " * 1500,
        }
        if row["waited_until"] != STILL_WAITS:
            row["waited_until"] = to_seconds(submitted_at) + 60
        return list(row.values())

    for numbers in batches(range(count)):
        insert_rows(Application._meta.db_table, [field.column for field in fields], list(map(build_row, numbers)))


def add_nodes_and_history(cluster, nodes):
    """Adds the nodes, and a day of samples for one queue."""
    size = {"memory-mb": 262_144, "vcores": 64}
    Node.objects.bulk_create(
        Node(cluster=cluster, name=f"worker-{number}", state="RUNNING", capacity=size, used=CONTAINER)
        for number in range(nodes)
    )
    leaf = cluster.queues.get(path=LEAF)
    now = timezone.now()
    minute = timedelta(minutes=1)
    UsageSample.objects.bulk_create(
        UsageSample(
            queue=leaf, start=now - minute * (ago + 1), end=now - minute * ago, used={"memory-mb": ago}, maximum=size
        )
        for ago in range(24 * 60)
    )


def addresses(cluster):
    """Returns the addresses of the pages that only show stored data, and of every list in the admin."""
    newest = cluster.applications.order_by("-submitted_at").first()
    yesterday = timezone.now() - timedelta(days=1)
    paths = [
        "",
        "queues/",
        "queues/?search=queue-4",
        "queues/?show=waiting",
        "queues/?under=root.team-1&sort=used",
        "queues/root/",
        "queues/root.team-0/",
        f"queues/{LEAF}/",
        f"history/{LEAF}/",
        "nodes/",
        "applications/",
        "applications/?waiting=true",
        "applications/?phase=running",
        "applications/?phase=failed",
        "applications/?search=no-such-name",
        "applications/?search=orders-daily-7919",
        "applications/?user=user-7",
        "applications/?queue=root.team-1",
        f"applications/?queue={LEAF}",
        "applications/?ordering=-memory",
        "applications/?waited_for=queue_am_limit",
        f"applications/?waited_for=queue_am_limit&waited_after={yesterday:%F}&waited_before={timezone.now():%FT%R}",
        "applications/?waited_for=gang",
        f"applications/{newest}/",
        "versions/",
        f"versions/?queue={LEAF}",
        "versions/2/",
        "versions/2/?tab=diff",
        "draft/",
        f"versions/3/?queue={LEAF}",
        "versions/3/?queue=root.team-0",
        "versions/3/review/",
        "versions/running/",
    ]
    admin_lists = [
        f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist" for model in admin.site._registry
    ]
    return [
        *map(reverse, ["clusters", "add", "tokens"]),
        *(reverse("overview", args=[cluster]) + path for path in paths),
        *map(reverse, admin_lists),
    ]


def computed_addresses(cluster):
    """Returns the addresses of the pages that run the engine on the whole config, or that hold the whole file."""
    paths = [
        "queues/root.team-0/?new=1",
        f"queues/{LEAF}/?user=ana&asks={LEAF}",
        "versions/compare/?from=1&to=2",
        "versions/3/?nodes=-20",
        "versions/3/?file",
    ]
    return [reverse("overview", args=[cluster]) + path for path in paths]
