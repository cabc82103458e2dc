"""What operators do with replays: ask for one, cancel it, and open its suggestions as a draft."""

from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from msgspec.structs import replace

from scheduler_ui.clusters.changes import drafts, editing
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.models import Cluster, ConfigVersion, Replay
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.clusters.replays.workload import count_applications
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.replay.what_if import MAX_PERCENT

Status = Replay.Status

USUAL_DAYS = 7
MAX_DAYS = 31
MAX_UNFINISHED = 5  # For each cluster.
MAX_KEPT = 50  # For each cluster.
REPEAT_WINDOW = timedelta(minutes=1)  # The same request within this time is a second click.
# A search may take the first of these, and longer for more applications, up to the second.
MIN_SEARCH_SECONDS = 30
MAX_SEARCH_SECONDS = 600
APPLICATIONS_PER_SEARCH_SECOND = 50


def sources_for(cluster: Cluster, user: Visitor) -> QuerySet[Cluster]:
    """Returns the clusters whose record this one can replay: itself, or for a planned one, others of its kind."""
    if cluster.runs_applications:
        return Cluster.objects.filter(pk=cluster.pk)
    with_record = Cluster.objects.visible_to(user).filter(~Q(urls=[]) | Q(is_example=True))
    return with_record.filter(kind=cluster.kind).order_by("name")


def propose(version: ConfigVersion, kind: Replay.Kind, source: Cluster | None = None, days: int = USUAL_DAYS) -> Replay:
    """Returns an unsaved replay of the last days of a record, by default that of the version's own cluster."""
    source = source or version.cluster
    end = source.synced_at or timezone.now()
    return Replay(
        cluster=version.cluster,
        kind=kind,
        source=source,
        start=end - timedelta(days=days),
        end=end,
        version=version,
        digest=version.digest,
    )


def submit(replay: Replay, user: Visitor) -> Replay:
    """Stores a proposed replay, which makes it due. After a second click, returns the one from the first."""
    cluster = replay.cluster
    require_operator(cluster, user)
    if not sources_for(cluster, user).filter(pk=replay.source.pk).exists():
        raise PermissionDenied(f"{cluster} cannot replay the applications of that cluster.")
    replay.base = editing.version_in_force(replay.source)
    replay.author = user.get_username()
    _check_version(replay.version)
    _check_size(replay)
    count = _check_period(replay)
    if replay.options:
        seconds = min(MIN_SEARCH_SECONDS + count // APPLICATIONS_PER_SEARCH_SECOND, MAX_SEARCH_SECONDS)
        replay.options = replace(replay.options, seconds=seconds)
    with transaction.atomic():
        cluster.lock()
        if twin := _find_twin(replay):
            return twin
        if cluster.replays.unfinished().count() >= MAX_UNFINISHED:
            raise Conflict(f"{cluster} has {MAX_UNFINISHED} unfinished replays. Wait for one, or cancel one.")
        _store(replay)
    return replay


def cancel(replay: Replay, user: Visitor) -> None:
    """Ends a replay that is unfinished. Its worker notices that within a second."""
    require_operator(replay.cluster, user)
    headline = f"Cancelled by {user.get_username()}."
    Replay.objects.filter(pk=replay.pk).unfinished().update(status=Status.CANCELLED, headline=headline)


def open_as_draft(search: Replay, user: Visitor) -> ConfigVersion:
    """Returns the draft that has a search's suggestions, and makes it if need be. The search becomes its replay."""
    cluster = search.cluster
    require_operator(cluster, user)
    if not (search.tuning and search.tuning.suggestions):
        raise UnusableInput("This replay suggests no change.")
    proposal = drafts.propose(cluster, search.tuning.config, "Suggested changes", base=search.base)
    with transaction.atomic():
        cluster.lock()
        if opened := cluster.versions.open().filter(replays=search).first():
            return opened
        if cluster.version_id != search.base_id:
            raise Conflict("The config in force has changed since this search. Search again.")
        draft = editing.create_once(proposal, user)
        cluster.replays.filter(pk=search.pk).update(version=draft, digest=draft.digest)
    return draft


def _check_version(version: ConfigVersion) -> None:
    if version.pk == version.cluster.version_id:
        return
    if not version.is_open:
        raise Conflict(f"Version {version.number} is no longer a draft, and is not in force.")
    if version.base_has_moved:
        raise Conflict(f"The config has changed since {version} began. Carry it onto the version in force first.")
    if not version.valid:
        raise UnusableInput(f"The scheduler would refuse {version}. Correct its errors first.")


def _check_size(replay: Replay) -> None:
    """Raises `UnusableInput` if a planned cluster is too far in size from the one whose nodes it is made of."""
    percent = replay.sized_what_if.nodes_percent
    if replay.kind == Replay.Kind.COMPARE and not 1 <= percent <= MAX_PERCENT:
        raise UnusableInput(
            f"{replay.cluster} would have {percent:,.1f}% of the memory of {replay.source}, "
            f"and a replay takes from 1% to {MAX_PERCENT:,}%. Choose a cluster nearer in size."
        )


def _check_period(replay: Replay) -> int:
    """Returns how many applications the period has. Raises `UnusableInput` unless it can be replayed."""
    if replay.end <= replay.start:
        raise UnusableInput("The period must end after it starts, and start before the last sync.")
    if replay.end - replay.start > timedelta(days=MAX_DAYS):
        raise UnusableInput(f"A replay covers at most {MAX_DAYS} days. Choose a shorter period.")
    count = count_applications(replay.source, replay.start, replay.end)
    if not count:
        raise UnusableInput(f"No application of {replay.source} is recorded in this period.")
    return count


def _find_twin(replay: Replay) -> Replay | None:
    """Returns a replay that answers the same question, and is unfinished or was asked for a moment ago."""
    is_just_done = Q(status=Status.DONE, created_at__gt=timezone.now() - REPEAT_WINDOW)
    alike = replay.version.replays.filter(
        Q(status__in=Replay.UNFINISHED) | is_just_done,
        kind=replay.kind,
        digest=replay.digest,
        base=replay.base,
        start__range=(replay.start - REPEAT_WINDOW, replay.start + REPEAT_WINDOW),
        end__range=(replay.end - REPEAT_WINDOW, replay.end + REPEAT_WINDOW),
    )
    for other in alike.defer(*Replay.LARGE_FIELDS):
        if _describe_choices(other) == _describe_choices(replay):
            return other
    return None


def _describe_choices(replay: Replay) -> object:
    """Returns what the operator chose, apart from the period and the config. It is only compared."""
    return replay.what_if, replay.options and replace(replay.options, seconds=0)


def _store(replay: Replay) -> None:
    """Saves a new replay, and deletes the oldest results beyond those that its cluster keeps."""
    replay.save()
    replays = replay.cluster.replays
    surplus = list(replays.order_by("-pk").values_list("pk", flat=True)[MAX_KEPT:])
    replays.filter(pk__in=surplus).exclude(status__in=Replay.UNFINISHED).delete()
