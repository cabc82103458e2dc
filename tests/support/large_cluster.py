"""A mirrored cluster of any size with no scheduler behind it, and the address of each page about it."""

from datetime import timedelta

from django.contrib import admin
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Application, Node, UsageSample
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.model import Edit
from tests.support.factories import yarn_config
from tests.support.users import ANA, BO

LEAVES_PER_TEAM = 49
CONTAINER = {"memory-mb": 8192, "vcores": 2}
LEAF = "root.team-0.queue-0"


def config_of(teams):
    properties = {"root.queues": ",".join(f"team-{team}" for team in range(teams))}
    for team in (f"root.team-{team}" for team in range(teams)):
        properties[f"{team}.capacity"] = "1w"
        properties[f"{team}.queues"] = ",".join(f"queue-{leaf}" for leaf in range(LEAVES_PER_TEAM))
        properties[f"{team}.auto-queue-creation-v2.enabled"] = "true"
        properties[f"{team}.auto-queue-creation-v2.leaf-template.capacity"] = "2w"
        properties |= {f"{team}.queue-{leaf}.capacity": f"{leaf % 5 + 1}w" for leaf in range(LEAVES_PER_TEAM)}
    return yarn_config(properties)


@transaction.atomic
def large_cluster(teams, applications, name="large"):
    """Each team is 50 queues. Versions 2 and 3 are an applied change and a draft, which both resize every queue."""
    size = f"memory={teams * 25 * 256}Gi,cores={teams * 25 * 64}"
    cluster = setup.add_planned(name, config_of(teams), [size], {}, ANA)
    add_applications(cluster, teams, applications)
    recompute(cluster)
    for weight in ("2w", "3w"):
        config = cluster.scheduler.edit(cluster.version.config, [Edit("set", "root.team-0", "capacity", weight)])
        if weight == "2w":
            workflow.apply(workflow.create(drafts.propose(cluster, config), ANA), ANA)
            recompute(cluster)
    workflow.create(drafts.propose(cluster, config), BO)
    add_nodes_and_history(cluster, teams * 25)
    limits = [live.Limit("AM memory", user, 4096, "memory-mb", user=f"user-{user}") for user in range(teams * 5)]
    cluster.queues.filter(path=LEAF).update(limits=limits)
    cluster.update(urls=["http://127.0.0.1:1"], synced_at=timezone.now(), sync_seconds=86_400, allow_apply=True)
    return cluster


def add_applications(cluster, teams, count):
    """The newest 1 in 100 wait or run. Written as plain rows, since model objects would take minutes."""
    now, fields = timezone.now(), [field for field in Application._meta.fields if not field.primary_key]
    models = {}
    for phase, state in [
        ("waiting", "ACCEPTED"),
        ("running", "RUNNING"),
        ("finished", "FINISHED"),
        ("failed", "FAILED"),
    ]:
        report = live.Application("", 0, "", "", "", "", state, phase, now - timedelta(hours=1), b"", type="SPARK")
        report.allocated = CONTAINER if phase == "running" else {}
        if phase == "waiting":
            report.pending, report.waiting = CONTAINER, live.Waiting("queue_am_limit", "The AM limit is reached.")
        row = Application.from_report(cluster, report, None)
        models[phase] = {
            field.column: field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields
        }

    def row_of(number):
        is_unfinished = count - number <= max(count // 100, 10)
        phase = ("waiting", "running")[number % 2] if is_unfinished else "finished" if number % 10 else "failed"
        identity, name = f"application_1767225600000_{number:06}", f"orders-daily-{number * 7919 % 100_003}"
        queue = f"root.team-{number // 2 % teams}.queue-{number // 7 % LEAVES_PER_TEAM}"
        submitted = connection.ops.adapt_datetimefield_value(now - timedelta(seconds=10 * (count - number)))
        row = models[phase] | {"key": identity, "application_id": identity, "name": name, "queue": queue}
        row |= {"user": f"user-{number % 500}", "search_text": f"{identity} {name}", "submitted_at": submitted}
        row["document"] = b"" if number == count - 1 else b" " * 1500  # As long as the ResourceManager's.
        return list(row.values())

    columns = ", ".join(connection.ops.quote_name(field.column) for field in fields)
    insert = f"INSERT INTO {Application._meta.db_table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    with connection.cursor() as cursor:
        cursor.executemany(insert, map(row_of, range(count)))


def add_nodes_and_history(cluster, nodes):
    size = {"memory-mb": 262_144, "vcores": 64}
    Node.objects.bulk_create(
        Node(cluster=cluster, name=f"worker-{number}", state="RUNNING", capacity=size, used=CONTAINER)
        for number in range(nodes)
    )
    leaf, now, minute = cluster.queues.get(path=LEAF), timezone.now(), timedelta(minutes=1)
    UsageSample.objects.bulk_create(
        UsageSample(
            queue=leaf, start=now - minute * (ago + 1), end=now - minute * ago, used={"memory-mb": ago}, maximum=size
        )
        for ago in range(24 * 60)
    )


def addresses(cluster):
    """Pages that show what is stored, then every list of the admin."""
    newest = cluster.applications.order_by("-submitted_at").first()
    below = [
        *("", "queues/", "queues/?search=queue-4", "queues/?show=waiting", "queues/?under=root.team-1&sort=used"),
        *("queues/root/", "queues/root.team-0/", f"queues/{LEAF}/", f"history/{LEAF}/", "nodes/"),
        *("applications/", "applications/?waiting=true", "applications/?phase=running", "applications/?phase=failed"),
        *("applications/?search=no-such-name", "applications/?search=orders-daily-7919", "applications/?user=user-7"),
        *("applications/?queue=root.team-1", f"applications/?queue={LEAF}", "applications/?ordering=-memory"),
        *(f"applications/{newest}/", "versions/", f"versions/?queue={LEAF}", "versions/2/", "versions/2/?tab=diff"),
        *("draft/", f"versions/3/?queue={LEAF}", "versions/3/?queue=root.team-0", "versions/3/review/"),
        "versions/running/",
    ]
    lists = [f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist" for model in admin.site._registry]
    return [
        *map(reverse, ["clusters", "add", "tokens"]),
        *(reverse("overview", args=[cluster]) + path for path in below),
        *map(reverse, lists),
    ]


def computed_addresses(cluster):
    """Pages that run the engine on the whole config, or hold the whole file."""
    below = [
        *("queues/root.team-0/?new=1", f"queues/{LEAF}/?user=ana&asks={LEAF}", "versions/compare/?from=1&to=2"),
        *("versions/3/?nodes=-20", "versions/3/?file"),
    ]
    return [reverse("overview", args=[cluster]) + path for path in below]
