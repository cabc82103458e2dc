"""Works out who gains and who loses the right to submit to a queue, or to administer it."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.caching import ask
from scheduler_ui.schedulers.changes.settings import SettingChange
from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.model import Grant, Grants, Scenario

ANYONE = "anyone"
RIGHTS = ("submit to", "administer")


class AccessChange(Struct):
    """Who gains and who loses one right on a queue, and on the queues below it that have no entry of their own."""

    queue: str
    right: str  # One of `RIGHTS`.
    gained: list[str]  # Such as `user ana`, `group etl` or `anyone`.
    lost: list[str]
    kept: list[str] = []  # If `anyone` loses the right, those who still have it.

    def __str__(self) -> str:
        sentences = []
        if self.gained:
            sentences.append(f"{format_list(self.gained)} may now {self.right} {self.queue}.")
        if self.lost == [ANYONE]:
            who = f"only {format_list(self.kept)}" if self.kept else "nobody"
            sentences.append(f"{who} may now {self.right} {self.queue}, where anyone could.")
        elif self.lost:
            sentences.append(f"{format_list(self.lost)} may no longer {self.right} {self.queue}.")
        return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)


def changes_an_acl(settings: Iterable[SettingChange]) -> bool:
    return any("acl" in change.setting for change in settings)


def may_change_access(settings: Sequence[SettingChange]) -> bool:
    """Returns whether an ACL changes, or a `${variable}` that an ACL could use."""
    return changes_an_acl(settings) or any(change.setting.startswith("${") for change in settings)


def changed_access(scheduler: Scheduler, before: Scenario, after: Scenario) -> list[AccessChange]:
    """Returns the changes of access, each at the topmost queue that has it. On a new queue, all access is gained."""
    before, after = map(scheduler.assume_acls, (before, after))
    old = ask(scheduler.grants, before)
    if not old:
        return []
    new = ask(scheduler.grants, after)
    return [change for right in RIGHTS for change in _changes_of_right(right, old, new)]


def _changes_of_right(right: str, before: Grants, after: Grants) -> list[AccessChange]:
    by_path: dict[str, AccessChange] = {}
    changes = []
    for path, grants in after.items():
        if grants == before.get(path):
            continue
        change = _compare(path, right, _holders(before.get(path, []), right), _holders(grants, right))
        by_path[path] = change
        of_parent = by_path.get(path.rpartition(".")[0])
        follows_parent = of_parent is not None and replace(of_parent, queue=path) == change
        if (change.gained or change.lost) and not follows_parent:
            changes.append(change)
    return changes


def _compare(path: str, right: str, old: list[str], new: list[str]) -> AccessChange:
    if old == new:
        return AccessChange(path, right, [], [])
    if new == [ANYONE]:
        return AccessChange(path, right, gained=new, lost=[])
    if old == [ANYONE]:
        return AccessChange(path, right, gained=[], lost=old, kept=new)
    return AccessChange(path, right, gained=sorted(set(new) - set(old)), lost=sorted(set(old) - set(new)))


def _holders(grants: list[Grant], right: str) -> list[str]:
    """Returns all to whom a queue's grants give a right, or `anyone` alone."""
    grants = [grant for grant in grants if _gives(grant, right)]
    if any(grant.kind == ANYONE for grant in grants):
        return [ANYONE]
    return sorted({f"{grant.kind} {grant.name}" for grant in grants})


def _gives(grant: Grant, right: str) -> bool:
    """Returns whether a grant includes a right. Administrators may submit too, and with ACLs off all may do all."""
    return right != "administer" or grant.right.startswith("admin") or not grant.queue
