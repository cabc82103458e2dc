"""Decides which queue takes a submitted application, or why it is rejected."""

from contextlib import suppress

from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.yarn.config.acls import RIGHTS, Acl
from scheduler_ui.schedulers.yarn.config.java import split
from scheduler_ui.schedulers.yarn.config.placement_rules import VARIABLES, MappingRule, resolve_target
from scheduler_ui.schedulers.yarn.engine.application_counts import ApplicationCounts
from scheduler_ui.schedulers.yarn.engine.application_limits import application_limits
from scheduler_ui.schedulers.yarn.engine.auto_creation import QueueCreator, Rejected, preview_child
from scheduler_ui.schedulers.yarn.engine.cluster_resources import any_above
from scheduler_ui.schedulers.yarn.engine.sizing import size_queue
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Tree

AM_CONTAINER = (1024, 1)  # The memory and vcores that we assume each application master asks for.
MAX_EXPANDED_LENGTH = 4096  # Rules that set %default in terms of itself could double it again and again.
OPEN_ACL = Acl(anyone=True)
CLOSED_ACL = Acl()


def acls_of(queue: CSQueue) -> dict[str, Acl]:
    """Returns a queue's own ACLs by setting. One that is not set admits everyone on root, and nobody elsewhere."""
    default = CLOSED_ACL if queue.parent else OPEN_ACL
    return {setting: queue.values.get(setting) or default for setting in RIGHTS}


class VariableContext:
    """The values of `%user` and the other mapping rule variables, for one submission."""

    def __init__(self, tree: Tree, submission: Submission, requested: str) -> None:
        self.tree = tree
        self.names_by_rule_type = {
            "user": {submission.user},
            "group": set(submission.groups),
            "application": {submission.name},
        }
        groups = [group.replace(".", "_dot_") for group in dict.fromkeys(submission.groups)]
        self.secondary_groups = groups[1:]
        self.values = {
            "%user": submission.user.replace(".", "_dot_"),
            "%specified": "" if requested == "default" else requested,
            "%application": submission.name,
            "%default": "root.default",
        }
        if groups:
            self.values["%primary_group"] = groups[0]
        if len(groups) == 1:
            self.values["%secondary_group"] = ""

    def expand_text(self, text: str) -> str:
        """Replaces the variables anywhere in a text."""
        if "%" not in text:
            return text
        for name in VARIABLES:
            text = text.replace(name, self.values.get(name, name))
            self.tree.budget.steps.spend(1 + len(text) // 100)
            text = text[:MAX_EXPANDED_LENGTH]
        return text

    def expand_path(self, path: str) -> str:
        """Replaces each name in a path that is a variable as a whole."""
        names: list[str] = []
        for name in split(path, "."):
            if name == "%secondary_group" and self.secondary_groups:
                names.append(self.find_secondary_group(names))
            else:
                names.append(self.values.get(name, name))
        expanded = ".".join(names)
        self.tree.budget.steps.spend(5 + len(names) + len(expanded) // 10)
        return expanded

    def find_secondary_group(self, parent_names: list[str]) -> str:
        """Returns the first secondary group that has a queue of its name under this parent, or "" if none has."""
        prefix = "".join(f"{name}." for name in parent_names)
        self.tree.budget.steps.spend(len(parent_names) + len(self.secondary_groups) * (1 + len(prefix) // 500))
        return next((group for group in self.secondary_groups if self.tree.find(prefix + group)), "")

    def matches(self, rule: MappingRule) -> bool:
        return rule.type == "anyone" or self.expand_text(rule.matches) in self.names_by_rule_type[rule.type]


class PlacementManager:
    """Places submissions one after another. Each accepted application stays in its queue, and counts against limits."""

    def __init__(self, tree: Tree, rules: list[MappingRule], counts_submissions: bool = True) -> None:
        self.tree = tree
        self.rules = rules
        self.counts_submissions = counts_submissions
        self.creator = QueueCreator(tree)
        self.counts = ApplicationCounts(tree)

    def submit(self, submission: Submission) -> tuple[str | None, str]:
        """Returns the path of the leaf that takes an application, or None if it is rejected, and the reason."""
        requested = "default" if submission.queue is None else submission.queue
        if not requested:
            return None, "It names an empty queue."
        try:
            leaf, reason = self.choose_leaf(submission, requested)
            self.accept(leaf, submission.user)
        except Rejected as rejection:
            return None, str(rejection)
        return leaf.path, reason

    def choose_leaf(self, submission: Submission, requested: str) -> tuple[CSQueue, str]:
        """Returns the leaf for an application, which may be a new one, and the reason. Raises Rejected."""
        mapped, reason = self.apply_mapping_rules(submission, requested)
        self.check_master_fits(mapped or requested)
        self.check_acls(submission, mapped or requested)
        return self.find_or_create_leaf(mapped or requested, is_mapped=bool(mapped)), reason

    def apply_mapping_rules(self, submission: Submission, requested: str) -> tuple[str | None, str]:
        """Returns the path that the mapping rules choose, or None if they choose none, and the reason."""
        if requested != "default" and not self.tree.config.globals["queue-mappings-override.enable"]:
            return None, f"It asked for {requested}."
        self.tree.budget.steps.spend(len(self.rules) // 4)
        variables = VariableContext(self.tree, submission, requested)
        for rule in filter(variables.matches, self.rules):
            if rule.policy == "reject":
                raise Rejected(f"Rejected by {rule.description}.")
            if rule.policy == "setDefaultQueue":
                variables.values["%default"] = variables.expand_text(rule.target)
                continue
            try:
                path = resolve_target(self.tree, variables.expand_path(rule.target), rule.create)
                return path, f"Placed by {rule.description}."
            except Rejected as problem:
                if rule.fallback != "skip":
                    return self.apply_fallback(rule, variables.values["%default"], problem)
        return None, f"No mapping rule placed it, so it goes to {requested}."

    def apply_fallback(self, rule: MappingRule, default_queue: str, problem: Rejected) -> tuple[str, str]:
        """Returns the default queue and the reason, after a rule's target failed. Raises Rejected if there is none."""
        if rule.fallback == "placeDefault":
            with suppress(Rejected):
                path = resolve_target(self.tree, default_queue, create=False)
                return path, f"Sent to the default by {rule.description}. {problem}"
        raise Rejected(f"Rejected by {rule.description}. {problem}")

    def check_master_fits(self, name: str) -> None:
        """Raises Rejected if the queue cannot run the application's master."""
        cluster = self.tree.cluster
        queue = self.tree.find(name)
        max_allocation = queue.max_allocation if queue and queue.kind == "leaf" else self.tree.max_allocation
        if any_above(AM_CONTAINER, max_allocation):
            master = cluster.format(AM_CONTAINER)
            raise Rejected(f"The largest container in {name} is too small for a master of {master}.")
        if queue and queue.default_label and queue.default_label not in cluster.partitions:
            raise Rejected(f"{queue.path} runs on the label {queue.default_label}, which the cluster lacks.")

    def check_acls(self, submission: Submission, name: str) -> None:
        """Raises Rejected if the ACLs of a queue, which need not exist yet, keep the user out."""
        if not self.tree.cluster.enforces_acls:
            return
        queue = self.tree.find(name)
        if queue:
            self.check_priority(queue, submission)
        acls: list[Acl] = []
        for acl_queue in self.queues_whose_acls_apply(name, queue):
            acls += acls_of(acl_queue).values()
        if acls and not any(self.admits(acl, submission) for acl in acls):
            raise Rejected(f"No ACL of {name} or its ancestors admits {submission.user}.")

    def admits(self, acl: Acl, submission: Submission) -> bool:
        self.tree.budget.steps.spend(2 + (len(acl.users) + len(acl.groups) + len(submission.groups)) // 20)
        return acl.admits(submission.user, submission.groups)

    def check_priority(self, queue: CSQueue, submission: Submission) -> None:
        if not self.allows_priority(queue, submission):
            raise Rejected(f"acl_application_max_priority of {queue.path} does not admit {submission.user}.")

    def allows_priority(self, queue: CSQueue, submission: Submission) -> bool:
        """Returns whether a queue's priority ACL, if it has one, lets the user submit at their default priority."""
        entries = queue.values.get("acl_application_max_priority")
        if not entries:
            return True
        matching = [entry for entry in entries if self.admits(entry.acl, submission)]
        if not matching:
            return False
        priority = min(matching[-1].default_priority, self.tree.cluster.max_priority)
        return any(priority <= entry.max_priority for entry in matching)

    def queues_whose_acls_apply(self, name: str, queue: CSQueue | None) -> list[CSQueue]:
        """Returns a queue and its ancestors. For a queue that does not exist yet, it includes previews."""
        if queue:
            return list(queue.self_and_ancestors())
        parent, missing = self.creator.find_creating_parent(name)
        is_full_path = name.startswith("root.")
        if parent.kind == "managed" and not is_full_path:
            return []
        queues = list(parent.self_and_ancestors()) if is_full_path else []
        for missing_name in missing[:-1]:
            parent = preview_child(self.tree, parent, missing_name, "flexible")
            queues.append(parent)
        queues.append(preview_child(self.tree, parent, missing[-1], "leaf"))
        return queues

    def check_cluster_has_room(self) -> None:
        if self.counts.accepted >= self.tree.config.globals["maximum-applications"]:
            raise Rejected(f"The cluster already has its {self.counts.accepted:,} applications (maximum-applications).")

    def find_or_create_leaf(self, name: str, is_mapped: bool) -> CSQueue:
        """Returns the leaf with this path or short name, creating it if need be. Raises Rejected."""
        tree = self.tree
        self.check_cluster_has_room()
        if tree.is_ambiguous(name):
            raise Rejected(f"Several queues are named {name}. Give the full path.")
        named_queue = tree.find(name)
        if named_queue and named_queue.kind == "plan":
            name += "-default"
        queue = tree.find(name) or self.creator.create_leaf(name)
        if not tree.find(name):
            self.creator.create_leaf(name)  # The scheduler tries again, and so creates the queue twice.
            raise Rejected(f"{queue.path} is created, but then not found as {name}. Give the full path.")
        if queue.kind != "leaf":
            raise Rejected(f"{queue.path} is a parent, and only leaves take applications.")
        if queue.creation_method == "dynamicLegacy" and not is_mapped:
            raise Rejected(
                f"{queue.path} is under a managed parent, so only a mapping rule can send applications there."
            )
        return queue

    def accept(self, leaf: CSQueue, user: str) -> None:
        """Counts an application in a leaf. Raises Rejected if the leaf is stopped or full."""
        queues = list(leaf.self_and_ancestors())
        self.tree.budget.steps.spend(2 * len(queues) + len(leaf.quotas))
        if stopped := [queue.path for queue in queues if queue.stopped]:
            raise Rejected(f"{stopped[-1]} is stopped.")
        if leaf.creation_method != "dynamicLegacy" or not self.tree.release.managed_leaves_read_whole_config:
            size_queue(self.tree, leaf)
            limit, limit_per_user = application_limits(self.tree, leaf)
            if self.counts.accepted_by_leaf[leaf.path] >= limit:
                raise Rejected(f"{leaf.path} is at its limit of {limit:,} applications.")
            if self.counts.runnable[leaf.path, user] >= limit_per_user:
                raise Rejected(f"{user} is at the limit of {limit_per_user:,} applications a user in {leaf.path}.")
        if not self.counts_submissions:
            return
        self.counts.count_accepted(leaf, 1)
        if not self.counts.find_reached_limit(leaf, user):
            self.counts.count_runnable(leaf, user, 1)
