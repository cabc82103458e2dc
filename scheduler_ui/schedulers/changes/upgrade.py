"""Says what an upgrade of the scheduler would do with a config that stays as it is."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes.effects import COMPARED_FIELDS, Change, changes_between
from scheduler_ui.schedulers.changes.placements import Move, PastSubmission, check_placements
from scheduler_ui.schedulers.findings import format_count, format_list
from scheduler_ui.schedulers.model import Evaluation, Finding, Scenario, Submission
from scheduler_ui.schedulers.repeats import find_new_warnings

ASSUMED = "assumed-release"
# An edit moves a user's limit only along with other figures, but a release can change it alone.
FIELDS = COMPARED_FIELDS | {"max_applications_per_user": "application limit of a user"}


class Upgrade(Struct):
    """One config on two releases. Nothing is compared unless both load it."""

    before: Evaluation
    after: Evaluation
    changes: list[Change] = []  # Biggest loss first.
    moves: list[Move] = []  # Past submissions come first. A made-up one stands for 0 applications.

    def new_findings(self) -> list[Finding]:
        """Returns the new release's errors, and the warnings that only it gives."""
        errors = [finding for finding in self.after.findings if finding.level == "error"]
        return errors + find_new_warnings(self.after.findings, self.old_warnings())

    def old_warnings(self) -> list[Finding]:
        """Returns the findings that need no repeating. What is assumed about either release always does."""
        return [finding for finding in self.before.findings if finding.code != ASSUMED]


def compare_releases(
    scheduler: Scheduler, scenario: Scenario, new_release: str, past: Sequence[PastSubmission] = ()
) -> Upgrade:
    """Compares a start on the scenario's release with one on `new_release`, as an upgrade restarts the scheduler."""
    old = replace(scenario, current=None, submit=[])
    new = replace(old, release=new_release)
    upgrade = Upgrade(scheduler.evaluate(old), scheduler.evaluate(new))
    assumed = [each for each in upgrade.before.findings if each.code == ASSUMED and each not in upgrade.after.findings]
    upgrade.after.findings += assumed
    if not (upgrade.before.valid and upgrade.after.valid):
        return upgrade
    upgrade.changes = changes_between(scheduler, upgrade.before.queues, upgrade.after.queues, {}, FIELDS)
    upgrade.moves = check_placements(scheduler, old, new, past).moves + _find_sample_moves(scheduler, old, new)
    return upgrade


def _find_sample_moves(scheduler: Scheduler, old: Scenario, new: Scenario) -> list[Move]:
    """Returns the made-up submissions that the two releases place differently."""
    sampled = scheduler.placement_samples(new)
    samples = [PastSubmission(submission, applications=0) for submission in sampled.submit]
    return check_placements(scheduler, replace(sampled, release=old.release), sampled, samples).moves


def describe_verdict(upgrade: Upgrade, old_release: str, new_release: str) -> str:
    """Says in a sentence or two whether the config loads after the upgrade, and how much changes."""
    if not upgrade.after.valid:
        return f"{new_release} would not start on this config."
    if not upgrade.before.valid:
        return f"{new_release} loads this config. {old_release} does not, so there is nothing to compare."
    if not (upgrade.changes or upgrade.moves):
        return f"{new_release} loads this config, and no size, limit or placement differs from {old_release}."
    queues = format_count(len({change.path for change in upgrade.changes}), "queue")
    placements = format_count(len(upgrade.moves), "placement")
    return f"{new_release} loads this config. {queues} and {placements} differ from {old_release}."


def describe_submission(submission: Submission) -> str:
    """Returns a phrase such as `ana (groups etl, staff) asking for root.etl`."""
    words = [submission.user]
    if submission.groups:
        words.append(f"(groups {format_list(submission.groups)})")
    if submission.name != Submission().name:
        words.append(f"with the application {submission.name}")
    words.append(f"asking for {submission.queue or 'no queue'}")
    return " ".join(words)


def describe_upgrade_move(move: Move) -> str:
    outcome = f"{move.before or 'rejected'} → {move.after or 'rejected'}"
    return f"{describe_submission(move.submission)}: {outcome}. {move.reason}"
