"""Says which events of a cluster are told, and in what words."""

from scheduler_ui.clusters.models import Cluster, ConfigVersion, Event
from scheduler_ui.clusters.notices.notice import MAX_LISTED, Level, Notice, with_rest
from scheduler_ui.clusters.timing import format_time

MAX_TOLD_SINGLY = 5  # More at once, as after a receiver's outage, go into one notice.
MAX_MISMATCHES = 3

HEADLINES: dict[str, tuple[str, Level]] = {
    Event.Action.ASK: ("Draft {} wants approval", "info"),
    Event.Action.FOUND: ("An outside change was found, and is version {}", "warning"),
    Event.Action.FAIL: ("Applying version {} failed", "failure"),
    Event.Action.FINISH: ("Version {} was applied, and differs from the prediction", "warning"),
    Event.Action.SKIP: ("The timed change of version {} was skipped", "failure"),
}


def notices_after(cluster: Cluster, event_id: int) -> list[tuple[Notice, int]]:
    """Returns the notices for the events after this one, each with the id of the last event that it covers."""
    events = cluster.events.filter(pk__gt=event_id, action__in=HEADLINES)
    events = events.exclude(action=Event.Action.FINISH, version__mismatches=[])
    ids = list(events.values_list("pk", flat=True))
    newest = events.filter(pk__in=ids[-MAX_LISTED:]).select_related("version").defer("version__config")
    notices = [(_describe(event, event.version), event.pk) for event in newest if event.version]
    if len(ids) <= MAX_TOLD_SINGLY:
        return notices
    lines = with_rest([f"{notice.title}." for notice, _ in reversed(notices)], len(ids))
    return [(Notice(f"{len(ids):,} things need a look", lines, "activity/", "warning"), ids[-1])]


def _describe(event: Event, version: ConfigVersion) -> Notice:
    headline, level = HEADLINES[event.action]
    lines = [event.detail]
    page = f"versions/{version.number}/"
    if event.action == Event.Action.ASK:
        page += "review/"
    if event.action == Event.Action.FINISH:
        mismatches = [mismatch.message for mismatch in version.mismatches]
        lines = with_rest(mismatches[:MAX_MISMATCHES], len(mismatches))
    facts = {
        "Asked by": event.user,
        "Change": version.summary,
        "Note": version.note,
        "Time": format_time(event.at),
    }
    lines += [f"{label}: {value}" for label, value in facts.items() if value]
    return Notice(headline.format(version.number), list(filter(None, lines)), page, level)
