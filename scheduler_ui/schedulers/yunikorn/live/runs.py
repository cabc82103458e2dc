"""Tells apart the runs of an application id, for which YuniKorn has no name.

A run's key holds its `submissionTime` as we first saw it. That time can move earlier, and is never later than the run's
first change of state, so a stored key belongs to the run whose span between those two holds it.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from scheduler_ui.schedulers.live import Known
from scheduler_ui.schedulers.yunikorn.live import replies

# Starts a rejected application's key. Once expired, it has the same state as a completed one.
REJECTED = "rejected "


class Runs:
    """The keys of one partition's applications."""

    def __init__(self, partition: str, known: Mapping[str, Known]) -> None:
        self._partition = partition
        self._known = known
        self._stored: dict[str, list[tuple[int, str]]] = defaultdict(list)  # By id.
        self._owners: dict[str, int] = {}  # By key, the end of its run's span.
        for key in known:
            time, _, name = key.removeprefix(REJECTED).partition(" ")
            home, _, application_id = name.partition("/")
            if home == partition:
                self._stored[application_id].append((int(time), key))

    def key(self, record: replies.Application) -> str:
        """Give the runs of one id oldest first. A run that is given twice gets the same key."""
        first, last = record.submission_time, began(record)
        prefix = REJECTED if record.state_log and record.state_log[0].application_state == "Rejected" else ""
        name = f"{self._partition}/{record.id}"
        runs = sorted(self._stored.get(record.id, ()))
        stored = [key for time, key in runs if first <= time <= last and key.startswith(REJECTED) == bool(prefix)]
        # A run that took over a pod of an earlier one reaches back into its span.
        for key in (*stored, f"{prefix}{first} {name}", f"{prefix}{last} {name}"):
            over = key in self._known and self._known[key].finished and record.state not in replies.ENDED
            if not over and self._owners.setdefault(key, last) == last:
                break
        return key

    def finished(self) -> set[str]:
        return {key for runs in self._stored.values() for _, key in runs if self._known[key].finished}

    def unfinished(self, but_for: Collection[str]) -> set[str]:
        """The stored keys of all but some ids."""
        others = (runs for application_id, runs in self._stored.items() if application_id not in but_for)
        return {key for runs in others for _, key in runs if not self._known[key].finished}


def began(record: replies.Application) -> int:
    return record.state_log[0].time if record.state_log else record.submission_time
