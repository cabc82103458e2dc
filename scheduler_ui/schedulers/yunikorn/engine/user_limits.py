"""Finds the user and group limits that an application counts against."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from scheduler_ui.schedulers.yunikorn.config.configuration import Limit
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue


class Charge(NamedTuple):
    """A limit in one queue, and whose use is counted against it."""

    queue: TreeQueue
    kind: Literal["user", "group"]
    name: str  # The group `*` is one allowance for everyone, while the user `*` gives each user their own.
    limit: Limit


def find_charges(trees: Sequence[Tree], path: str, user: str, groups: Sequence[str]) -> list[Charge]:
    """Returns the limits on an application's user, and on the one group that it is charged to, from its leaf up.

    The scheduler keeps one set of limits by path, which each partition replaces as it loads. So those of the file's
    last partition hold in every partition, and the others' hold nowhere.
    """
    tree = trees[-1]
    charges = []
    group = None
    for queue in (tree.find_nearest(path) or tree.root).up_to_root():
        limits = tree.limits_of(queue)
        if not limits or queue.find_name_with_capitals():
            continue
        by_user = {name: limit for limit in limits for name in limit.users or ()}
        by_group = {name: limit for limit in limits for name in limit.groups or ()}
        if of_user := by_user.get(user) or by_user.get("*"):
            charges.append(Charge(queue, "user", user, of_user))
        group = group or next((name for name in by_group if name in groups or name == "*"), None)
        if group in by_group:
            charges.append(Charge(queue, "group", group, by_group[group]))
    return charges
