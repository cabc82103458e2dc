"""Places applications as Hadoop did before 3.4, where a mapping names one leaf and perhaps its parent.

A mapping passes on only the leaf's short name, and the first one that matches decides, even if its queue is missing.
"""

from collections.abc import Iterator
from typing import NamedTuple

from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.yarn.config.placement_rules import GROUP_VARIABLES, MappingRule, split_target
from scheduler_ui.schedulers.yarn.engine.auto_creation import Rejected
from scheduler_ui.schedulers.yarn.engine.placement import PlacementManager, acls_of
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue


class MappedQueue(NamedTuple):
    """Where a mapping sends an application, as in Hadoop's ApplicationPlacementContext."""

    name: str
    parent: CSQueue | None


class QueueMappingManager(PlacementManager):
    """Chooses each submission's leaf by the older queue mappings."""

    def choose_leaf(self, submission: Submission, requested: str) -> tuple[CSQueue, str]:
        may_override = requested == "default" or self.tree.config.globals["queue-mappings-override.enable"]
        for rule in self.first_matching_rules(submission):
            mapped = self.resolve(rule, submission)
            if mapped and (may_override or mapped.name == requested):
                return self.find_or_create_mapped_leaf(submission, mapped), f"Placed by {rule.description}."
        self.check_master_fits(requested)
        leaf = self.find_leaf(requested)
        self.check_access(submission, leaf)
        if leaf.creation_method == "dynamicLegacy":
            raise Rejected(f"{leaf.path} is under a managed parent, so only a mapping can send applications there.")
        return leaf, f"No mapping placed it, so it goes to {requested}."

    def first_matching_rules(self, submission: Submission) -> Iterator[MappingRule]:
        """Yields the first user or group mapping that matches, and the first for the application's name."""
        self.tree.budget.steps.spend(len(self.rules) // 4)
        matched_kinds = set()
        for rule in self.rules:
            is_by_name = rule.type == "application"
            if is_by_name not in matched_kinds and matches(rule, submission):
                matched_kinds.add(is_by_name)
                yield rule

    def resolve(self, rule: MappingRule, submission: Submission) -> MappedQueue | None:
        """Returns the queue that a matching rule names, or None if there is no such queue. Raises Rejected."""
        tree = self.tree
        parent_name, leaf_name = split_target(rule.target)
        if rule.type == "anyone" and parent_name in GROUP_VARIABLES and leaf_name == "%user":
            return self.resolve_below_group(rule, submission, parent_name)
        name = self.expand(leaf_name, submission) if leaf_name in variables_of(rule) else leaf_name
        if not parent_name and tree.is_ambiguous(name):
            raise Rejected(f"Rejected by {rule.description}. Several queues are named {name}.")
        parent = tree.find(parent_name)
        if rule.type == "application":
            return MappedQueue(name, parent)
        if not parent_name:
            queue = tree.find(name)
            return MappedQueue(name, queue.parent) if queue else None
        if parent and (parent.kind == "managed" or f"{parent.path}.{name}" in tree.queues):
            return MappedQueue(name, parent)
        return None

    def resolve_below_group(self, rule: MappingRule, submission: Submission, variable: str) -> MappedQueue | None:
        """Resolves a target such as `%primary_group.%user`."""
        parent = self.tree.find(self.expand(variable, submission))
        if not parent:
            return None
        path = f"{parent.path}.{submission.user}"
        leaf = self.tree.queues.get(path)
        if parent.kind != "managed" and not (leaf and leaf.kind == "leaf"):
            raise Rejected(
                f"Rejected by {rule.description}. There is no leaf {path}, and no parent that may create it."
            )
        return MappedQueue(submission.user, parent)

    def expand(self, variable: str, submission: Submission) -> str:
        if variable == "%user":
            return submission.user
        if variable == "%application":
            return submission.name
        primary, *others = groups_of(submission)
        if variable == "%primary_group":
            return primary
        self.tree.budget.steps.spend(len(others))
        return next(filter(self.tree.find, others), "")

    def find_or_create_mapped_leaf(self, submission: Submission, mapped: MappedQueue) -> CSQueue:
        """Returns the one leaf that has the mapped name, wherever it is, or else creates it. Raises Rejected."""
        name, parent = mapped
        self.check_master_fits(name)
        if not name:
            raise Rejected("The mapping names a secondary group, and the user has none with a queue.")
        if not self.tree.find(name) and parent and parent.kind == "managed":
            self.check_access(submission, parent)
            self.check_cluster_has_room()
            return self.creator.add_child(parent, name, "leaf", enforce_limits=True)
        leaf = self.find_leaf(name)
        self.check_access(submission, leaf)
        if leaf.creation_method == "dynamicLegacy" and leaf.parent is not parent:
            raise Rejected(f"{leaf.path} exists already, under another parent than the mapping names.")
        return leaf

    def find_leaf(self, name: str) -> CSQueue:
        """Returns the existing leaf with this path or short name. Raises Rejected."""
        self.check_cluster_has_room()
        if self.tree.is_ambiguous(name):
            raise Rejected(f"Several queues are named {name}.")
        queue = self.tree.find(name)
        if queue and queue.kind == "plan":
            queue = self.tree.find(name + "-default")
        if not queue:
            raise Rejected(f"There is no queue {name}, and only a mapping can create one.")
        if queue.kind != "leaf":
            raise Rejected(f"{queue.path} is a parent, and only leaves take applications.")
        return queue

    def check_access(self, submission: Submission, queue: CSQueue) -> None:
        """Raises Rejected if ACLs keep the user out. Those of an auto-created leaf count only after a refresh."""
        if not self.tree.cluster.enforces_acls:
            return
        is_new_leaf = queue.kind == "leaf" and queue.resized_at
        if is_new_leaf and queue.parent:
            queue = queue.parent
        self.check_priority(queue, submission)
        acls = [acl for each in queue.self_and_ancestors() for acl in acls_of(each).values()]
        if not any(self.admits(acl, submission) for acl in acls):
            raise Rejected(f"No ACL of {queue.path} or its ancestors admits {submission.user}.")


def matches(rule: MappingRule, submission: Submission) -> bool:
    if rule.type == "application":
        return rule.matches in ("%application", submission.name)
    if rule.type == "group":
        return rule.matches in groups_of(submission)
    return rule.type == "anyone" or rule.matches == submission.user


def variables_of(rule: MappingRule) -> tuple[str, ...]:
    """Returns the variables that may stand for the leaf in this kind of rule. Any other is taken as a name."""
    if rule.type == "application":
        return ("%application",) if rule.matches == "%application" else ()
    return {"anyone": ("%user", *GROUP_VARIABLES), "user": GROUP_VARIABLES, "group": ("%user",)}[rule.type]


def groups_of(submission: Submission) -> list[str]:
    """Returns a user's groups for a mapping that needs them. Raises Rejected if there are none."""
    if not submission.groups:
        raise Rejected(f"A mapping needs the groups of {submission.user}, who has none.")
    return submission.groups
