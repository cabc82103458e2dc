"""The limits that a leaf derives from its size."""

from functools import lru_cache

from scheduler_ui.schedulers.yarn.config.java import INT_MAX, f32, trunc
from scheduler_ui.schedulers.yarn.config.syntax import Amounts
from scheduler_ui.schedulers.yarn.engine.tree import Node, Part, Tree


def application_limits(tree: Tree, leaf: Node) -> tuple[int, int]:
    """For the queue, and for each user in it."""
    most = leaf.values.get("maximum-applications")
    if most is None or most < 0:
        most = derived_application_limit(tree, leaf)
    factor, percent = tree.setting(leaf, "user-limit-factor"), tree.setting(leaf, "minimum-user-limit-percent")
    return most, per_user(most, percent, factor)


@lru_cache(maxsize=1024)
def per_user(most: int, percent: float, factor: float) -> int:
    return most if factor == -1 else min(most, trunc(f32(f32(f32(most) * f32(percent / 100)) * factor), INT_MAX))


def derived_application_limit(tree: Tree, leaf: Node) -> int:
    base: int = tree.config.globals["maximum-applications"]
    flat: int = tree.config.globals["global-queue-max-application"]
    if flat > 0:
        base = min(base, flat)
    if (flat > 0 and not leaf.is_absolute) or not (tree.config.legacy or any(tree.cluster.whole)):
        return base
    return max(
        [-1] + [trunc(f32(f32(base) * part.absolute), INT_MAX) for part in leaf.parts.values() if part.configured]
    )


def idle_room(tree: Tree) -> dict[str, Amounts]:
    """What each leaf could take in the default partition if nothing else ran."""
    cluster, room = tree.cluster, {}

    def hand_down(parent: Node, limit: Amounts, resized_at: int) -> None:
        if parent.resized_at > resized_at:  # That calculation began here, and knew nothing of the ancestors.
            limit, resized_at = cluster.whole, parent.resized_at
        limit = cluster.rounded_down(cluster.smaller(limit, parent.parts[""].maximum, cluster.whole))
        for child in parent.children:
            if child.kind == "leaf":
                room[child.path] = cluster.smaller(cluster.rounded_down(child.parts[""].maximum), limit, cluster.whole)
            else:
                hand_down(child, limit, resized_at)

    hand_down(tree.root, cluster.whole, 0)
    return room


def am_limit(tree: Tree, part: Part, room: Amounts | None) -> Amounts:
    """`room` is None on a label, where the limit follows the guarantee alone."""
    base = room if room and tree.cluster.fits(part.guaranteed, room) else part.guaranteed
    return tree.cluster.scaled_up(base, part.am_share)
