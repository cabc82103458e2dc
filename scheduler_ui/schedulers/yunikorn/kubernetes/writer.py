"""Takes a running YuniKorn from one config to another: write its ConfigMap, then wait for it to load that.

A removed queue needs no step of ours. YuniKorn drains it, and drops it once it is empty.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from scheduler_ui.schedulers.live import KubernetesAccess, SchedulerRefused
from scheduler_ui.schedulers.writer import BeforeStopping, ConfigWriter, Progress
from scheduler_ui.schedulers.yunikorn.kubernetes import api
from scheduler_ui.schedulers.yunikorn.kubernetes.polling import describe_mismatch
from scheduler_ui.schedulers.yunikorn.live.identity import RunningConfig

LOAD_SECONDS = 30  # YuniKorn watches its ConfigMaps, and tells nobody if it refuses one.
WRITTEN = "Wrote the ConfigMap. Waiting for YuniKorn to load it."


class YuniKornConfigWriter(ConfigWriter):
    def __init__(self, access: KubernetesAccess, running: RunningConfig, base: str, target: str) -> None:
        self.access = access
        self.running = running
        self.base = base
        self.target = target
        self.found = api.read(access)
        self.has_written = False

    def resume(self) -> None:
        self.has_written = True  # The write is the first thing that we report.

    def advance(self, before_stopping: BeforeStopping, draining: Sequence[str] = ()) -> Progress:
        if self.found.holds(self.target):
            return self._await_loading()
        if self.has_written:  # Writing again would start a fight with a tool that keeps its own text there.
            raise SchedulerRefused("Conflict: someone else replaced the config in the ConfigMap after we wrote it.")
        if not self.found.holds(self.base):
            raise SchedulerRefused(
                "Conflict: the ConfigMaps do not hold the config that this draft is based on. Nothing was written."
            )
        if not self.running.is_loaded_from(self.found.text):
            raise SchedulerRefused(f"{describe_mismatch(self.access, self.found)} Nothing was written.")
        try:
            self._write(self.target)
        except api.ChangedMeanwhile:  # The next step sees whether that was the config, or another key.
            return Progress(False, "")
        return Progress(False, WRITTEN)

    def roll_back(self) -> bool:
        if not self.found.holds(self.target):
            return True
        if self.running.is_loaded_from(self.found.text):
            return False
        if self.has_written or self._is_write_recent():
            self._write(self.base)
        return True

    def _await_loading(self) -> Progress:
        if self.running.is_loaded_from(self.found.text):
            return Progress(True, "")
        if self._is_write_recent():  # It counts as ours even if the answer to our write was lost.
            return Progress(False, WRITTEN)
        if not self.has_written:
            raise SchedulerRefused(f"{describe_mismatch(self.access, self.found)} Nothing was written.")
        self._write(self.base)
        raise SchedulerRefused(
            f"YuniKorn did not load the ConfigMap within {LOAD_SECONDS} seconds, so the old config was put back. "
            f"Look for a refusal in its log, and check that it runs in the namespace {self.access.namespace}."
        )

    def _is_write_recent(self) -> bool:
        written_at = self.found.written_at
        return written_at is not None and abs(datetime.now(UTC) - written_at) < timedelta(seconds=LOAD_SECONDS)

    def _write(self, config: str) -> None:
        """Makes the ConfigMaps hold a config. If the defaults have it, our key goes, so that their changes count."""
        text = None if self.found.falls_back_to(config) else self.found.restore_comments(config)
        api.write(self.access, self.found, text)
