"""Where a submitted application lands, or what turns it away."""

from collections import Counter
from contextlib import suppress

from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.yarn.config.acls import RIGHTS, Acl
from scheduler_ui.schedulers.yarn.config.java import INT_MAX, parse_int, split
from scheduler_ui.schedulers.yarn.config.placement_rules import VARIABLES, Mapping, usable_target
from scheduler_ui.schedulers.yarn.engine.application_limits import application_limits
from scheduler_ui.schedulers.yarn.engine.auto_creation import Creator, Rejected, draft_child
from scheduler_ui.schedulers.yarn.engine.sizing import size_lineage
from scheduler_ui.schedulers.yarn.engine.tree import Node, Tree

MASTER = (1024, 1)  # The memory and vcores that a submission is taken to ask for.


def acls_of(node: Node) -> dict[str, Acl]:
    """By setting. Root is open unless it says otherwise, and every other queue closed."""
    return {setting: node.values.get(setting) or Acl(anyone=not node.parent) for setting in RIGHTS}


class Variables:
    """The values of `%user` and the like, for one submission."""

    def __init__(self, tree: Tree, submission: Submission, asked: str) -> None:
        self.tree, self.submission = tree, submission
        groups = [group.replace(".", "_dot_") for group in dict.fromkeys(submission.groups)]
        self.secondary_groups = groups[1:]
        self.values = {
            "%user": submission.user.replace(".", "_dot_"),
            "%specified": "" if asked == "default" else asked,
            "%application": submission.name,
            "%default": "root.default",
        }
        if groups:
            self.values["%primary_group"] = groups[0]
        if len(groups) == 1:
            self.values["%secondary_group"] = ""

    def in_text(self, text: str) -> str:
        for name in VARIABLES if "%" in text else ():
            text = text.replace(name, self.values.get(name, name))[:4096]  # Rules could double it again and again.
        return text

    def in_path(self, path: str) -> str:
        names: list[str] = []
        for name in split(path, "."):
            if name == "%secondary_group" and self.secondary_groups:
                existing = (group for group in self.secondary_groups if self.tree.find(".".join([*names, group])))
                names.append(next(existing, ""))
            else:
                names.append(self.values.get(name, name))
        return ".".join(names)

    def match(self, mapping: Mapping) -> bool:
        submission = self.submission
        names = {"user": [submission.user], "group": submission.groups, "application": [submission.name]}
        return mapping.subject == "anyone" or self.in_text(mapping.matches) in names[mapping.subject]


class Admissions:
    """Takes submissions in turn. Each accepted application stays in its queue."""

    def __init__(self, tree: Tree, mappings: list[Mapping]) -> None:
        self.tree, self.mappings = tree, mappings
        self.creator = Creator(tree)
        self.accepted: Counter[str] = Counter()  # By leaf.
        self.runnable: Counter[tuple[str, str]] = Counter()  # By queue and user, either of which may be "".
        self.total = 0

    def submit(self, submission: Submission) -> tuple[str | None, str]:
        """The leaf, if any, and the reason."""
        asked = "default" if submission.queue is None else submission.queue
        try:
            if not asked:
                raise Rejected("It names an empty queue.")
            mapped, reason = self.apply_mappings(submission, asked)
            self.check_request(submission, mapped or asked)
            leaf = self.leaf_for(mapped or asked, bool(mapped))
            self.admit(leaf, submission.user)
        except Rejected as rejection:
            return None, str(rejection)
        return leaf.path, reason

    def apply_mappings(self, submission: Submission, asked: str) -> tuple[str | None, str]:
        if asked != "default" and not self.tree.config.globals["queue-mappings-override.enable"]:
            return None, f"It asked for {asked}."
        variables = Variables(self.tree, submission, asked)
        for mapping in filter(variables.match, self.mappings):
            if mapping.policy == "reject":
                raise Rejected(f"Rejected by {mapping.name}.")
            if mapping.policy == "setDefaultQueue":
                variables.values["%default"] = variables.in_text(mapping.target)
                continue
            try:
                path = usable_target(self.tree, variables.in_path(mapping.target), mapping.create)
                return path, f"Placed by {mapping.name}."
            except Rejected as problem:
                if mapping.fallback != "skip":
                    return self.fall_back(mapping, variables.values["%default"], problem)
        return None, f"No mapping rule placed it, so it goes to {asked}."

    def fall_back(self, mapping: Mapping, default: str, problem: Rejected) -> tuple[str, str]:
        if mapping.fallback == "placeDefault":
            with suppress(Rejected):
                return usable_target(self.tree, default, False), f"Sent to the default by {mapping.name}. {problem}"
        raise Rejected(f"Rejected by {mapping.name}. {problem}")

    def check_request(self, submission: Submission, name: str) -> None:
        tree, queue = self.tree, self.tree.find(name)
        largest = queue.max_allocation if queue and queue.kind == "leaf" else tree.max_allocation
        if any(map(int.__gt__, MASTER, largest)):
            raise Rejected(f"The largest container in {name} is too small for a master of {tree.cluster.show(MASTER)}.")
        if queue and queue.default_label and queue.default_label not in tree.cluster.partitions:
            raise Rejected(f"{queue.path} runs on the label {queue.default_label}, which the cluster lacks.")
        if tree.cluster.enforces_acls:
            if queue and not self.allows_priority(queue, submission):
                raise Rejected(f"acl_application_max_priority of {queue.path} does not admit {submission.user}.")
            acls = [acl for each in self.guardians(name, queue) for acl in acls_of(each).values()]
            if acls and not any(acl.admits(submission.user, submission.groups) for acl in acls):
                raise Rejected(f"No ACL of {name} or its ancestors admits {submission.user}.")

    def allows_priority(self, queue: Node, submission: Submission) -> bool:
        grants = queue.values.get("acl_application_max_priority") or []
        own = [grant for grant in grants if grant.acl.admits(submission.user, submission.groups)]
        return not grants or any(min(own[-1].default, self.tree.cluster.max_priority) <= each.maximum for each in own)

    def guardians(self, name: str, queue: Node | None) -> list[Node]:
        """The queues whose ACLs count, with drafts of those that would be created."""
        if queue:
            return list(queue.lineage())
        parent, missing = self.creator.nearest(name)
        inherited = list(parent.lineage()) if name.startswith("root.") else []
        if parent.kind == "managed" and not inherited:
            return []
        drafts = [parent]
        for index, each in enumerate(missing, 1):
            drafts.append(draft_child(self.tree, drafts[-1], each, "leaf" if index == len(missing) else "flexible"))
        return inherited + drafts[1:]

    def leaf_for(self, name: str, is_mapped: bool) -> Node:
        tree = self.tree
        if self.total >= tree.config.globals["maximum-applications"]:
            raise Rejected(f"The cluster already has its {self.total:,} applications (maximum-applications).")
        if tree.is_ambiguous(name):
            raise Rejected(f"Several queues are named {name}. Give the full path.")
        if (plan := tree.find(name)) and plan.kind == "plan":
            name += "-default"
        queue = tree.find(name) or self.creator.create(name)
        if not tree.find(name):
            self.creator.create(name)  # The scheduler tries again, and leaves a twin behind.
            raise Rejected(f"{queue.path} is created, but then not found as {name}. Give the full path.")
        if queue.kind != "leaf":
            raise Rejected(f"{queue.path} is a parent, and only leaves take applications.")
        if queue.creation == "dynamicLegacy" and not is_mapped:
            raise Rejected(
                f"{queue.path} is under a managed parent, so only a mapping rule can send applications there."
            )
        return queue

    def admit(self, leaf: Node, user: str) -> None:
        if stopped := [queue.path for queue in leaf.lineage() if queue.stopped]:
            raise Rejected(f"{stopped[-1]} is stopped.")
        if leaf.creation != "dynamicLegacy":
            size_lineage(self.tree, leaf)
            most, most_per_user = application_limits(self.tree, leaf)
            if self.accepted[leaf.path] >= most:
                raise Rejected(f"{leaf.path} is at its limit of {most:,} applications.")
            if self.runnable[leaf.path, user] >= most_per_user:
                raise Rejected(f"{user} is at the limit of {most_per_user:,} applications a user in {leaf.path}.")
        self.total += 1
        self.accepted[leaf.path] += 1
        # One that max-parallel-apps holds back does not count against its user.
        limits = {(queue.path, ""): self.tree.setting(queue, "max-parallel-apps") for queue in leaf.lineage()}
        limits["", user] = self.parallel_limit(user)
        if all(self.runnable[key] < limit for key, limit in limits.items()):
            self.runnable.update([*limits, (leaf.path, user)])

    def parallel_limit(self, user: str) -> int:
        written = self.tree.config.sections[""]
        with suppress(ValueError):
            return parse_int(written.get(f"user.{user}.max-parallel-apps") or written.get("user.max-parallel-apps", ""))
        return INT_MAX
