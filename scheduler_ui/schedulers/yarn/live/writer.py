"""Takes a running ResourceManager from one config to another: stop queues, wait for them to drain, load the config.

Its config store is the only record of progress. On the way it holds the base or the target with other `state` keys,
and those show which queues we have stopped.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.live import SchedulerRefused, failed_reads_as_unreachable
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.writer import BeforeStopping, ConfigWriter, Progress
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.keys import PREFIX, TEMPLATE_PREFIXES, full_key, split_key
from scheduler_ui.schedulers.yarn.config.releases import HADOOP_3_3, LATEST
from scheduler_ui.schedulers.yarn.live import replies
from scheduler_ui.schedulers.yarn.live.config_store import (
    ChangeRejected,
    ConfigStore,
    Properties,
    differing_keys,
)
from scheduler_ui.schedulers.yarn.live.identity import decode_root_queue
from scheduler_ui.schedulers.yarn.live.listing import UNFINISHED_STATES
from scheduler_ui.schedulers.yarn.live.rollout_plan import MAX_NAMED, Rollout, closest_in, name_queues, with_state
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue

TEMPLATE_STATE = TEMPLATE_PREFIXES["legacy"] + "state"


class YarnConfigWriter(ConfigWriter):
    def __init__(self, connection: Connection, base: str, target: str) -> None:
        self.connection = connection
        self.store = ConfigStore(connection)
        self._read_queues()
        release = LATEST if self.queues[0].info.mode else HADOOP_3_3  # Only a release with weights reports a mode.
        self.rollout = Rollout(Config(base, {}, release), Config(target, {}, release))
        self.base = self.rollout.base
        self.target = self.rollout.target

    def advance(self, before_stopping: BeforeStopping, draining: Sequence[str] = ()) -> Progress:
        if self.store.properties == self.target and self.target != self.base:
            return Progress(done=True, message="")
        if self._holds_target():
            return self._take_step(self.target, "")
        self._require_base()

        to_drain = [queue for queue in self.queues if self.rollout.must_drain(queue.path, queue.is_leaf)]
        paths = [queue.path for queue in to_drain]
        # Queues that the target stops are stopped first too: a refused refresh would leave them so, with no trace.
        to_stop = to_drain + [queue for queue in self.queues if self.rollout.stops(queue.path)]
        still_running = [queue.path for queue in to_stop if queue.info.state == "RUNNING"]
        with_stopped = self._with_stopped(still_running)
        if with_stopped != self.store.properties:  # `still_running` would not do: root always seems to run.
            restart_edits = self._restart_edits(with_stopped)
            if restarted := [edit.queue for edit in restart_edits if edit.queue in draining]:
                raise SchedulerRefused(
                    f"While it drained, {name_queues(restarted)} was restarted on the scheduler. Nothing more was sent."
                )
            before_stopping(restart_edits)
            return replace(self._take_step(with_stopped, f"Stopped {name_queues(still_running)}."), draining=paths)

        if count := self._count_applications(to_drain):
            applications = format_count(count, "application")
            return Progress(False, f"Waiting for {applications} in {name_queues(paths)} to end.", draining=paths)

        to_restart = [queue.path for queue in self.queues if self.rollout.restarts(queue.path)]
        return self._take_step(self._with_running(self.target, to_restart), "Loaded the new config.")

    def roll_back(self, force_refresh: bool = False) -> bool:
        """Undoes the steps taken so far. If the target is loaded already, completes it and returns False."""
        is_too_late = self._holds_target()
        if is_too_late:
            steps = [self.target]
        else:
            self._require_base()
            steps = self._steps_back_to_base()
        for properties in steps:
            if force_refresh or properties != self.store.properties:
                self.store.write(properties)
                force_refresh = False
        return not is_too_late

    def _read_queues(self) -> None:
        with failed_reads_as_unreachable():
            root = decode_root_queue(self.connection.get(f"{replies.API}/scheduler"))
        self.state = ClusterState(root, [], {}, None)
        self.queues = list(self.state.queues.values())

    def _holds_target(self) -> bool:
        """Returns whether the store holds the target, perhaps with the RUNNING keys that restart its queues."""
        stored = self.store.properties
        if stored == self.base:
            return False
        for key in differing_keys(stored, self.target):
            path = _queue_of_state_key(key)
            if not (path and stored.get(key) == "RUNNING" and self.rollout.restarts(path)):
                return False
        return True

    def _require_base(self) -> None:
        """Raises unless the store holds the base, apart from the `state` keys that our own steps write."""
        changed = differing_keys(self.store.properties, self.base)
        foreign = [key for key in changed if not self._may_write_state(_queue_of_state_key(key))]
        if not foreign:
            return
        keys = ", ".join(key.removeprefix(PREFIX) for key in foreign[:MAX_NAMED])
        if len(foreign) > MAX_NAMED:
            keys += " and more"
        raise SchedulerRefused(f"The scheduler's config was changed elsewhere ({keys}), so nothing more was sent.")

    def _may_write_state(self, path: str) -> bool:
        if not path:
            return False
        is_new = path in self.rollout.after and path not in self.rollout.before
        return is_new or self.rollout.must_drain(path) or self.rollout.stops(path)

    def _stopped_by_us(self) -> list[str]:
        stored = self.store.properties
        stopped_keys = [key for key in differing_keys(stored, self.base) if stored.get(key) == "STOPPED"]
        return [path for path in map(_queue_of_state_key, stopped_keys) if self._may_write_state(path)]

    def _with_stopped(self, paths: list[str]) -> Properties:
        """Returns the stored properties with these queues stopped."""
        properties = with_state(self.store.properties, paths, "STOPPED")
        stopped = set(paths)
        for key, value in properties.items():
            # The scheduler refuses an explicit RUNNING below a stopped queue.
            if value.upper() == "RUNNING" and closest_in(_queue_of_state_key(key), stopped):
                properties[key] = "STOPPED"
        return properties

    def _with_running(self, properties: Properties, paths: list[str]) -> Properties:
        """Returns the properties with an explicit RUNNING for each of these queues that sets no state."""
        before = self.rollout.before
        keys = [full_key(path, "state") for path in paths]
        # Before Hadoop 3.4, a managed parent's leaves read their state from its template alone.
        keys += [full_key(path, TEMPLATE_STATE) for path in paths if path in before and before[path].kind == "managed"]
        return dict.fromkeys(keys, "RUNNING") | properties

    def _restart_edits(self, with_stopped: Properties) -> list[Edit]:
        """Returns the edits that would restart the queues which `with_stopped` stops."""
        edits = []
        for key in differing_keys(self.store.properties, with_stopped):
            path, setting = split_key(key)
            # An auto-created queue restarts with its parent, and should leave no key behind.
            edits.append(Edit("set", path, setting, "RUNNING" if path in self.rollout.before else ""))
        return edits

    def _count_applications(self, queues: list[LiveQueue]) -> int:
        """Counts the unfinished applications in these queues."""
        counted = sum(queue.info.num_applications for queue in queues if queue.is_leaf)
        if counted or not queues:
            return counted
        # A leaf's own count misses an application that is between two attempts.
        with failed_reads_as_unreachable():
            body = self.connection.get(f"{replies.API}/apps", {"states": ",".join(UNFINISHED_STATES)})
            apps = [decode_record(document, replies.App) for document in replies.app_documents(body)]
        unfinished = [app for app in apps if app.state in UNFINISHED_STATES]  # A gateway may drop the query.
        paths = {queue.path for queue in queues}
        listed = sum(self.state.path_of(app.queue) in paths for app in unfinished)
        is_draining = any(queue.info.state == "DRAINING" for queue in queues)
        return listed or int(is_draining)

    def _steps_back_to_base(self) -> list[Properties]:
        """Returns the properties to write, in order, to get the base and its running queues back.

        A refused refresh may have added queues, or made leaves of parents. Those must be stopped before they can go.
        """
        before = self.rollout.before
        static = {queue.path: queue for queue in self.queues if queue.creation_method == "static"}
        half_applied = {path: queue for path, queue in static.items() if self._is_half_applied(queue)}
        if self._count_applications(list(half_applied.values())):
            raise SchedulerRefused(f"It keeps the new {name_queues(half_applied)}, where there are applications.")
        stopped_by_us = set(self._stopped_by_us())
        stopped = [path for path in before if path in stopped_by_us or closest_in(path, half_applied)]
        auto_created = [queue.path for queue in self.queues if queue.path not in static]
        stopped += [path for path in auto_created if closest_in(path, stopped_by_us)]
        to_restart = [path for path in stopped if not before[closest_in(path, before)].stopped]
        return [self._with_stopped(list(half_applied)), self._with_running(self.base, to_restart), self.base]

    def _is_half_applied(self, queue: LiveQueue) -> bool:
        """Returns whether a refused refresh has left this queue behind: newly added, or a parent made into a leaf."""
        if queue.path not in self.rollout.after:
            return False
        old = self.rollout.before.get(queue.path)
        return old is None or (queue.is_leaf and old.kind != "leaf")

    def _take_step(self, properties: Properties, message: str) -> Progress:
        """Writes these properties. If they are the target, the apply is done, and only a warning is reported."""
        is_done = properties == self.target
        if is_done:
            message = ""
        try:
            was_only_change = self.store.write(properties)
        except ChangeRejected as rejection:
            aftermath = self._recover_from(str(rejection))
            raise SchedulerRefused(f"The scheduler refused: {rejection} {aftermath}".strip()) from None
        if self.store.properties != properties:
            raise SchedulerRefused("Someone else changed the config just as we did. The scheduler has both changes.")
        if not was_only_change:
            message += " Someone else wrote to the scheduler just as we did, and their change may be overwritten."
        return Progress(is_done, message.strip())

    def _recover_from(self, rejection: str) -> str:
        """Rolls back after a rejected change, and returns a sentence on how that went."""
        self.store.read()
        self._read_queues()
        try:
            # Before Hadoop 3.4, a refused refresh leaves the queues as far as it had got, so we always refresh.
            self.roll_back(force_refresh=True)
        except SchedulerRefused as refusal:
            # The same refusal again, such as one of our user, means that the first attempt changed nothing either.
            never_began = str(refusal) == rejection and "re-init" not in rejection
            if not (never_began and self.store.properties == self.base):
                return f"Putting the queues back failed too, and may take a restart of the scheduler: {refusal}"
        return "Its config is as it was." if self.store.properties == self.base else ""


def _queue_of_state_key(key: str) -> str:
    """Returns the path of the queue whose state this key sets, or "" for any other key."""
    path, setting = split_key(key)
    return path if setting in ("state", TEMPLATE_STATE) else ""
