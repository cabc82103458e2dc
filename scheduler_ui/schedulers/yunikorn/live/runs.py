"""Gives each run of an application a key that lasts. YuniKorn has only the id, which may be used again.

A key is `TIME PARTITION/ID`, where TIME is the run's `submissionTime` as we first saw it. YuniKorn may later move that
time earlier, so a stored key belongs to the run that was submitted by TIME and first changed state no sooner.
A restart of the scheduler gives the unfinished runs new times, so a key from before it belongs to the id's first run.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from msgspec import Raw

from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.live import KnownApplication
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.applications import PROCESS_IDS, process_id

# Starts the key of a rejected application. Once that has expired, its state is the same as a completed one's.
REJECTED = "rejected "


class RunKeys:
    """Matches one partition's applications with their stored keys. `started_at` is when the scheduler started."""

    def __init__(self, partition: str, known: Mapping[str, KnownApplication], started_at: int) -> None:
        self._partition = partition
        self._known = known
        self._started_at = started_at
        self._stored: dict[str, list[tuple[int, str]]] = defaultdict(list)  # By id, the time and key of each run.
        self._claimed: dict[str, int] = {}  # By key, the `first_change_time` of the run that was given it.
        self._unchanged: dict[str, Raw] = {}  # By key, the JSON of the runs that keep it without being decoded.
        for key in known:
            time, _, name = key.removeprefix(REJECTED).partition(" ")
            stored_partition, _, application_id = name.partition("/")
            if stored_partition == partition:
                self._stored[application_id].append((int(time), key))

    def keep(self, key: str, document: Raw) -> None:
        """Leaves a stored key with its run, which has not changed. Call it before any `key_for`."""
        self._unchanged[key] = document

    def key_for(self, record: replies.Application) -> str:
        """Returns the key of this run. Pass the runs of one id oldest first. The same run always gets the same key."""
        first_change = first_change_time(record)
        is_active = record.state not in replies.ENDED_STATES
        for key in self._candidates(record, first_change):
            if is_active and key in self._known and self._known[key].finished:
                continue
            if document := self._unchanged.pop(key, None):
                self._claimed[key] = first_change_time(decode_record(document, replies.Application))
            # An earlier run may have it: a run that takes over an old pod also takes over its submission time.
            if self._claimed.setdefault(key, first_change) == first_change:
                break
        return key

    def finished_keys(self) -> set[str]:
        return {key for key in self._stored_keys() if self._known[key].finished}

    def unfinished_keys(self, except_ids: Collection[str] = ()) -> set[str]:
        return {key for key in self._stored_keys(except_ids) if not self._known[key].finished}

    def _stored_keys(self, except_ids: Collection[str] = ()) -> Iterator[str]:
        for application_id, runs in self._stored.items():
            if application_id not in except_ids:
                yield from (key for _, key in runs)

    def _candidates(self, record: replies.Application, first_change: int) -> list[str]:
        """Returns the keys that this run may have, the likeliest first: stored ones, and then new ones."""
        submitted = record.submission_time
        is_rejected = bool(record.state_log) and record.state_log[0].application_state == "Rejected"
        matching = []
        replayed = []
        for time, key in sorted(self._stored.get(record.id, ())):
            if key.startswith(REJECTED) != is_rejected:
                continue
            if submitted <= time <= first_change:
                matching.append(key)
            elif not is_rejected and self._has_outlived_restart(time, key):
                replayed.append(key)
        prefix = REJECTED if is_rejected else ""
        name = f"{self._partition}/{record.id}"
        return [*matching, *replayed, f"{prefix}{submitted} {name}", f"{prefix}{first_change} {name}"]

    def _has_outlived_restart(self, time: int, key: str) -> bool:
        """Returns whether this stored run began before the scheduler started, and had not ended by then."""
        stored = self._known[key]
        is_from_this_process = stored.fingerprint % PROCESS_IDS == process_id(self._started_at)
        return time < self._started_at and (is_from_this_process or not stored.finished)


def keys_awaiting_replay(known: Mapping[str, KnownApplication], started_at: int) -> set[str]:
    """Returns the keys of the unfinished applications that the scheduler has not listed since it started."""
    process = process_id(started_at)
    return {key for key, stored in known.items() if not stored.finished and stored.fingerprint % PROCESS_IDS != process}


def id_in(key: str) -> str:
    return key.partition("/")[2]


def first_change_time(record: replies.Application) -> int:
    """Returns when the run first changed state, or when it was submitted if it is still New."""
    return record.state_log[0].time if record.state_log else record.submission_time
