"""Takes the draft of `scheduler-ui apply` through its approval and its rollout, and says how it ends."""

import sys
import time
from argparse import Namespace
from contextlib import suppress
from datetime import UTC, datetime

from scheduler_ui.cli import terminal
from scheduler_ui.cli.target import UNFINISHED, Basis, CommandFailed, Plan, Progress, Target
from scheduler_ui.schedulers.model import UnusableInput

FIRST_PAUSE_SECONDS = 0.2
LONGEST_PAUSE_SECONDS = 2
GIVE_UP_AFTER_SECONDS = 120  # Of failed syncs.


def require_same_end(until: datetime | None, options: Namespace) -> None:
    """Raises unless the file stays in force for as long as the user asked: for good, or up to `--until`."""
    is_over = options.until and options.until <= datetime.now(UTC)
    if until == options.until or is_over:
        return
    if until is None:
        raise CommandFailed("This config is not set to be reverted, so --until has no effect.")
    raise CommandFailed(f"This config lasts until {until:%Y-%m-%d %H:%M %Z}, which is not what you asked for.")


class Follower:
    """Follows one version. It acts only on the text that was planned, and stops if someone changes that."""

    def __init__(self, target: Target, basis: Basis, plan: Plan, options: Namespace, number: int) -> None:
        self.target = target
        self.basis = basis
        self.options = options
        self.number = number
        self.digest = plan.digest
        self.is_own_draft = plan.under_way is None  # An apply that someone has just cancelled is not to be restarted.
        self.deadline = time.monotonic() + options.timeout
        self.pause = FIRST_PAUSE_SECONDS
        self.last_shown = ""

    def run(self) -> None:
        try:
            progress = self._follow_or_cancel()
        except (KeyboardInterrupt, SystemExit):
            self._show(f"Stopped waiting. {self._how_to_go_on()}")
            raise
        self._conclude(progress)

    def _follow_or_cancel(self) -> Progress:
        """Follows the version to its end. Ctrl-C cancels the user's own apply, and leaves anything else as it is."""
        try:
            progress = self._look()
            if progress.is_open and self.is_own_draft:
                progress = self._start(progress)
            return self._wait_for_rollout(progress)
        except KeyboardInterrupt:
            progress = self._look()
            if progress.status != "applying" or progress.applied_by != self.basis.user:
                raise
        self._show("Cancelling.")
        with suppress(UnusableInput):  # It has just ended, and following it says how.
            self.target.cancel(self.number)
        return self._wait_for_rollout(self._look())

    def _start(self, draft: Progress) -> Progress:
        """Gets a draft approved and applies it, unless someone else takes it further meanwhile."""
        progress = draft
        try:
            if draft.needs_approval:
                self.target.ask_for_approval(self.number, self.digest)
            while progress.status == draft.status and (awaited := self._describe_awaited(progress)):
                self._show(awaited)
                progress = self._look_again()
            if progress.approved_by:
                self._show(f"{progress.approved_by} has approved it.")
            if progress.status == draft.status:
                self.target.apply(self.number, self.digest, self.options.at, self.options.until)
        except UnusableInput:
            if self._look().status == draft.status:  # Otherwise someone was quicker, or our request was sent twice.
                raise
        self.pause = FIRST_PAUSE_SECONDS
        return self._look()

    def _describe_awaited(self, draft: Progress) -> str:
        """Returns what someone else must do before the draft can be applied, or "" if that is nothing."""
        if draft.needs_approval:
            return f"Waiting for an operator to approve {draft}: {draft.review_url}"
        if not self.basis.is_operator:
            return f"Waiting for an operator to apply {draft}."
        return ""

    def _wait_for_rollout(self, progress: Progress) -> Progress:
        if progress.status in ("applying", "applied") and progress.applied_by not in ("", self.basis.user):
            self._show(f"{progress.applied_by} started the apply.")
        last_answer = time.monotonic()
        while progress.status == "applying":
            self._show(progress.sync_error or progress.outcome)
            if not progress.sync_error:
                last_answer = time.monotonic()
            elif time.monotonic() - last_answer > GIVE_UP_AFTER_SECONDS:
                message = f"The scheduler does not answer. The next sync goes on applying {progress}."
                raise CommandFailed(message, UNFINISHED)
            progress = self._look_again()
        return progress

    def _conclude(self, progress: Progress) -> None:
        for line in [progress.outcome, *progress.mismatches]:
            self._show(line)
        if progress.is_open:
            raise CommandFailed(f"The change was not applied. It is kept as {progress}.")
        verb = "has scheduled" if progress.status == "scheduled" else "runs"
        timing = f" {progress.timing}." if progress.timing else ""
        self._show(f"{self.options.name} {verb} {progress}.{timing}")
        if progress.status == "scheduled" and self.options.at is None:
            raise CommandFailed("The file is not in force yet.", UNFINISHED)
        if progress.status == "scheduled" and progress.at != self.options.at:
            raise CommandFailed("That start is not the one that you gave. Change it on the version's page.")
        require_same_end(progress.until, self.options)

    def _look(self) -> Progress:
        """Returns how the version stands. Raises if it can no longer bring the file into force."""
        progress = self.target.progress(self.number)
        if progress.status == "discarded":
            raise CommandFailed(f"Draft {self.number} was discarded, so the file was not applied.")
        if progress.digest != self.digest:
            editors = ", ".join(progress.editors)
            raise CommandFailed(
                f"Someone has changed {progress}, so it is no longer this file, and this command leaves it alone. "
                f"Its editors: {editors}. Its status: {progress.status}."
            )
        if progress.outdated:
            raise CommandFailed(
                f"Another version has come into force, so {progress} is outdated and was not applied. "
                "Check that the file undoes nothing of that version, and run this again."
            )
        return progress

    def _look_again(self) -> Progress:
        remaining = self.deadline - time.monotonic()
        if remaining <= 0:
            raise CommandFailed(f"The time is up. {self._how_to_go_on()}", UNFINISHED)
        time.sleep(min(self.pause, remaining))
        self.pause = min(self.pause * 1.1, LONGEST_PAUSE_SECONDS)
        return self._look()

    def _how_to_go_on(self) -> str:
        return f"Version {self.number} is left as it is, and the same command picks it up again."

    def _show(self, news: str) -> None:
        if news and news != self.last_shown:
            terminal.show(news)
            sys.stdout.flush()
            self.last_shown = news
