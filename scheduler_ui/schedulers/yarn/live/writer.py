"""Changes a ResourceManager's config through its mutation API, and keeps no state of its own.

The store is the journal. Between the base and the target it holds one of the two with other `state` keys, and those
say which queues we stopped. Every change is sent as full keys: `remove-queue` also deletes the keys of queues with
similar names. `scheduler-conf/validate` is never called, since it puts the proposal's ACLs into effect.
"""

import re

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import Progress, SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.keys import PREFIX, TEMPLATE_PREFIXES, full_key, split_key
from scheduler_ui.schedulers.yarn.config.parsing import xml_text
from scheduler_ui.schedulers.yarn.live import replies
from scheduler_ui.schedulers.yarn.live.listing import UNFINISHED_STATES
from scheduler_ui.schedulers.yarn.live.rollout import NAMED_AT_MOST, Properties, Rollout, named, nearest, with_state
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue

API = "ws/v1/cluster"
STORE = f"{API}/scheduler-conf"
XML = {"Content-Type": "application/xml", "X-XSRF-HEADER": "scheduler-ui"}
VERSION = re.compile(rb'versionID"?\s*[:>]\s*"?(\d+)')  # Each release wraps it differently.
QUOTED_AT_MOST = 2000
TEMPLATE_STATE = TEMPLATE_PREFIXES["legacy"] + "state"


class Rejected(SchedulerRefused):
    """The scheduler's own words against a change."""


class Mutation:
    """One look at the scheduler, and what follows from it."""

    def __init__(self, connection: Connection, base: str, target: str) -> None:
        self.connection = connection
        self.rollout = Rollout(Config(base, {}), Config(target, {}))
        self.base, self.target = self.rollout.base, self.rollout.target
        self._look()

    def advance(self) -> Progress:
        if self._is_loaded():
            return Progress(True, "") if self.stored == self.target else self._step(self.target, "")
        self._require_base()
        draining = [queue for queue in self.queues if self.rollout.must_drain(queue.path, queue.is_leaf)]
        # Those that the target stops go first too: a refused refresh would leave them stopped, and no trace of it.
        stopping = [*draining, *(queue for queue in self.queues if self.rollout.stops(queue.path))]
        running = [queue.path for queue in stopping if queue.info.state == "RUNNING"]
        if (stopped := self._stopping(running)) != self.stored:  # Root reports no state, and so always seems to run.
            return self._step(stopped, f"Stopped {named(running)}.")
        if count := self._applications_in(draining):
            words = "1 application" if count == 1 else f"{count:,} applications"
            return Progress(False, f"Waiting for {words} in {named(queue.path for queue in draining)} to end.")
        restarted = [queue.path for queue in self.queues if self.rollout.restarts(queue.path)]
        return self._step(self._running(self.target, restarted), "Loaded the new config.")

    def retreat(self, refresh: bool = False) -> bool:
        """Whether it was in time. Once the target is loaded, this tidies up instead."""
        if is_loaded := self._is_loaded():
            goals = [self.target]
        else:
            self._require_base()
            goals = self._way_back()
        for goal in goals:
            if refresh or goal != self.stored:
                self._send(goal)
                refresh = False
        return not is_loaded

    def _look(self) -> None:
        self.version = self._version()
        stored = replies.decode(self.connection.get(STORE), replies.Properties).as_dict()
        self.stored = {key: value for key, value in stored.items() if value}
        root = replies.decode(self.connection.get(f"{API}/scheduler"), replies.SchedulerReply).scheduler.scheduler_info
        self.state = ClusterState(root, [], {}, None)
        self.queues = list(self.state.queues.values())

    def _version(self) -> int | None:
        """None where the release has no counter."""
        found = VERSION.search(self.connection.request("GET", f"{STORE}/version").body)
        return int(found[1]) if found else None

    def _is_loaded(self) -> bool:
        """Whether the store holds the target, perhaps with the RUNNING that restarts a queue."""
        return self.stored != self.base and all(
            self.stored.get(key) == "RUNNING" and (path := _state_of(key)) and self.rollout.restarts(path)
            for key in _differing(self.stored, self.target)
        )

    def _require_base(self) -> None:
        """Or the base with states that our steps write."""
        foreign = [key for key in _differing(self.stored, self.base) if not self._may_write_state(_state_of(key))]
        if foreign:
            keys = ", ".join(key.removeprefix(PREFIX) for key in foreign[:NAMED_AT_MOST])
            more = " and more" * (len(foreign) > NAMED_AT_MOST)
            left = f" {stopped} stays stopped." if (stopped := named(self._stopped_by_us())) else ""
            raise SchedulerRefused(
                f"The scheduler's config was changed elsewhere ({keys}{more}), so nothing more was sent.{left}"
            )

    def _may_write_state(self, path: str) -> bool:
        rollout = self.rollout
        is_new = path in rollout.after and path not in rollout.before
        return bool(path) and (is_new or rollout.must_drain(path) or rollout.stops(path))

    def _stopped_by_us(self) -> list[str]:
        paths = (_state_of(key) for key in _differing(self.stored, self.base) if self.stored.get(key) == "STOPPED")
        return [path for path in paths if self._may_write_state(path)]

    def _stopping(self, paths: list[str]) -> Properties:
        """The base with these stopped. An explicit RUNNING below a stopped queue would be refused."""
        tops = dict.fromkeys(paths)
        explicit = (key for key, value in self.stored.items() if value.upper() == "RUNNING")
        below = {key: "STOPPED" for key in explicit if nearest(_state_of(key), tops)}
        return with_state(self.stored | below, paths, "STOPPED")

    def _running(self, properties: Properties, paths: list[str]) -> Properties:
        """Before 3.4, a managed parent's leaves read their state from its template alone."""
        before = self.rollout.before
        keys = [full_key(path, "state") for path in paths]
        keys += [full_key(path, TEMPLATE_STATE) for path in paths if path in before and before[path].kind == "managed"]
        return dict.fromkeys(keys, "RUNNING") | properties

    def _applications_in(self, queues: list[LiveQueue]) -> int:
        """A leaf counts no application that is between two attempts, so the list has the last word."""
        counted = sum(queue.info.num_applications for queue in queues if queue.is_leaf)
        if counted or not queues:
            return counted
        paths = {queue.path for queue in queues}
        body = self.connection.get(f"{API}/apps", {"states": ",".join(UNFINISHED_STATES)})
        apps = (replies.record(document, replies.App) for document in replies.app_documents(body))
        listed = sum(self.state.path_of(app.queue) in paths for app in apps)
        return listed or int(any(queue.info.state == "DRAINING" for queue in queues))

    def _way_back(self) -> list[Properties]:
        """A refused refresh may have added queues or made leaves of parents. Only stopped ones can be put back."""
        before, after = self.rollout.before, self.rollout.after
        listed = {queue.path: queue for queue in self.queues if not _is_auto_created(queue)}
        stuck = {
            path: queue
            for path, queue in listed.items()
            if path in after and (path not in before or (queue.is_leaf and before[path].kind != "leaf"))
        }
        if self._applications_in(list(stuck.values())):
            raise SchedulerRefused(f"It keeps the new {named(stuck)}, where there are applications.")
        ours = dict.fromkeys(self._stopped_by_us())
        stopped = [path for path in before if path in ours or nearest(path, stuck)]
        stopped += [queue.path for queue in self.queues if queue.path not in listed and nearest(queue.path, ours)]
        restarted = [path for path in stopped if not before[nearest(path, before)].stopped]
        return [self._stopping(list(stuck)), self._running(self.base, restarted), self.base]

    def _step(self, goal: Properties, message: str) -> Progress:
        """When it is done, the message is a warning or empty."""
        message = "" if goal == self.target else message
        try:
            was_alone = self._send(goal)
        except Rejected as refusal:
            raise SchedulerRefused(f"The scheduler refused: {refusal}{self._undo(str(refusal))}") from None
        if not was_alone:
            self._look()
            if self.stored != goal:
                raise SchedulerRefused(
                    "Someone else changed the config just as we did. The scheduler has both changes."
                )
            message += " Someone else wrote to the scheduler just as we did, and their change may be overwritten."
        return Progress(goal == self.target, message.strip())

    def _undo(self, words: str) -> str:
        """Always refreshes: before 3.4, a refused refresh leaves the queues as far as it had got."""
        self._look()
        try:
            self.retreat(refresh=True)
        except SchedulerRefused as refusal:
            if str(refusal) != words or self.stored != self.base or "re-init" in words:
                return f" Putting the queues back failed too, and may take a restart of the scheduler: {refusal}"
        return " Its config is as it was." if self.stored == self.base else ""

    def _send(self, goal: Properties) -> bool:
        """Whether ours was the only change. The API has no compare-and-swap, only a counter."""
        if self._version() != self.version:
            raise SchedulerUnreachable("The scheduler's config changed as we read it. We will look again.")
        reply = self.connection.request("PUT", STORE, headers=XML, content=_request(self.stored, goal))
        if reply.status != 200:
            words = "" if "html" in reply.content_type else reply.body[:QUOTED_AT_MOST].decode(errors="replace").strip()
            raise Rejected(f'"{words or reply.status}".', reply.status)
        before, self.version, self.stored = self.version, self._version(), goal
        return before is None or self.version == before + 1


def _differing(one: Properties, other: Properties) -> list[str]:
    return sorted({key for key, _ in one.items() ^ other.items()})


def _state_of(key: str) -> str:
    """The queue whose `state` this key is, if any."""
    queue, setting = split_key(key)
    return queue if setting in ("state", TEMPLATE_STATE) else ""


def _is_auto_created(queue: LiveQueue) -> bool:
    return queue.info.is_auto_created_leaf_queue or queue.info.creation_method.startswith("dynamic")


def _request(stored: Properties, goal: Properties) -> bytes:
    """An entry with no value deletes its key."""
    entries = (
        f"<entry><key>{xml_text(key)}</key>{f'<value>{xml_text(goal[key])}</value>' if key in goal else ''}</entry>"
        for key in _differing(stored, goal)
    )
    return f"<sched-conf><global-updates>{''.join(entries)}</global-updates></sched-conf>".encode()
