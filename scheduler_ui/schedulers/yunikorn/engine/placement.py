"""Places applications by the placement rules, and creates the dynamic queues that they need."""

from typing import NamedTuple

from scheduler_ui.schedulers.model import MAX_DEPTH, Submission
from scheduler_ui.schedulers.size_limits import MAX_GROUPS, check_limit
from scheduler_ui.schedulers.yunikorn.checks.placement_rules import TEST_RULE, find_build_error
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT, Filter, Rule
from scheduler_ui.schedulers.yunikorn.config.syntax import NAME_PATTERNS, QUEUE_NAME, compile_pattern, is_pattern
from scheduler_ui.schedulers.yunikorn.engine.tags import apply_quota_tags
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue

FALLBACK_QUEUE = "root.default"
RECOVERY_NAME = "@recovery@"
RECOVERY_QUEUE = f"{ROOT}.{RECOVERY_NAME}"
MAX_SUBMITTED_LENGTH = 100_000
GO_TRUE = ("1", "t", "T", "true", "True", "TRUE")


class Rejected(Exception):
    """The scheduler rejects the application, whatever later rules say."""


class RuleSkipped(Exception):
    """A rule gives no queue for the application, so the scheduler tries the next rule."""


class SchedulerCrash(Exception):
    """Placing the application would end the scheduler's process."""


class Placement(NamedTuple):
    """The queue that an application lands in, or None if it is rejected, and the reason."""

    queue: str | None
    reason: str


class Application:
    """A submission as the scheduler sees it."""

    def __init__(self, submission: Submission) -> None:
        check_limit(len(submission.groups), MAX_GROUPS, "groups in a submission")
        texts = [submission.user, submission.queue or "", *submission.groups, *submission.tags.values()]
        check_limit(
            max(map(len, texts)), MAX_SUBMITTED_LENGTH, "characters in a submission's user, queue, group or tag"
        )
        self.user = submission.user
        self.groups = submission.groups
        self.queue = submission.queue or ""
        self.tags = {key.lower(): value for key, value in submission.tags.items()}
        self.is_forced = self.tags.get("application.create.force") in GO_TRUE  # It was running before a restart.


class Placer:
    """Places applications in one partition, one after another."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.steps = tree.budget.steps
        self.rules = tree.config.placementrules or [Rule(name="provided")]
        self.has_broken_rule = any(map(find_build_error, self.rules))
        self.groups_by_user: dict[str, list[str]] = {}  # The scheduler remembers each user's latest groups.

    def place(self, submission: Submission) -> Placement:
        """Places one application, and creates its queue if a rule allows that."""
        application = Application(submission)
        try:
            self._resolve_user(application)
            path, reason = self._choose_queue(application)
            queue = self.tree.find(path) or self.create_queue(path)
            if not queue.is_leaf:
                raise Rejected(f"{queue.path} is a parent queue")
        except Rejected as rejection:
            return Placement(None, f"Rejected: {rejection}.")
        if queue.is_dynamic and queue.path != RECOVERY_QUEUE:
            apply_quota_tags(queue, application.tags, self.tree.budget)
        return Placement(queue.path, reason)

    def create_queue(self, path: str, running: Tree | None = None) -> TreeQueue:
        """Creates a dynamic leaf and its missing parents.

        A queue that was created before a reload keeps the template that it got in the `running` tree.
        """
        queue = self.tree.find_nearest(path)
        if queue is None or queue.is_leaf:
            raise Rejected(f"{path} cannot be created below a leaf queue")
        names = path.split(".")[queue.depth + 1 :]
        if queue.depth + len(names) > MAX_DEPTH:
            raise Rejected(f"the queue would be more than {MAX_DEPTH} levels deep")
        former_parent = running.find_nearest(path) if running else None
        template_owner = (former_parent or queue).template_owner
        for number, name in enumerate(names, 1):
            if not QUEUE_NAME.fullmatch(name) or (name == RECOVERY_NAME and path.lower() != RECOVERY_QUEUE):
                raise Rejected(f'no queue may be named "{name}"')
            queue = self.tree.add_dynamic(queue, name, is_leaf=number == len(names), template_owner=template_owner)
        return queue

    def find_auto_creating_parents(self) -> set[TreeQueue]:
        """Returns the parents directly below which some rule may create a queue."""
        if self.has_broken_rule:
            return set()
        parents = set()
        for rule in self.rules:
            if not rule.create:
                continue
            chain = rule.chain()
            has_fixed_parents = all(parent.name.lower() == "fixed" for parent in chain[:-1])
            if rule.name.lower() in ("provided", "tag") or not has_fixed_parents:
                # The application supplies a path, which may be below any parent.
                return {queue for queue in self.tree.by_path.values() if not queue.is_leaf}
            path = ".".join(each.value if each.name.lower() == "fixed" else "*" for each in chain)
            if not path.lower().startswith(ROOT):
                path = f"{ROOT}.{path}"
            nearest = self.tree.find_nearest(path)
            if nearest and not nearest.is_leaf and not self.tree.find(path):
                parents.add(nearest)
        return parents

    def _resolve_user(self, application: Application) -> None:
        """Checks the application's user, and fills in its groups if it gives none."""
        if not application.user and application.is_forced:
            application.user = "nobody"
            application.groups = ["nogroup"]
        user = application.user
        if not user or (application.groups and not NAME_PATTERNS["users"].fullmatch(user)):
            raise Rejected(f'"{user}" is not a valid user name')
        application.groups = application.groups or self.groups_by_user.get(user) or [user]
        self.groups_by_user[user] = application.groups

    def _choose_queue(self, application: Application) -> tuple[str, str]:
        """Returns the path that the first fitting rule gives, and the reason. Raises `Rejected` if there is none."""
        if self.has_broken_rule:
            raise Rejected("a placement rule is broken, so the scheduler runs with none")
        skip_reasons = []
        for number, rule in enumerate(self.rules, 1):
            label = f"rule {number} ({rule.name})"
            try:
                path = self._run_rule(rule, application)
                if path != RECOVERY_QUEUE or not application.is_forced:
                    self._check_access(path, application)
                creation = "" if self.tree.find(path) else ", which creates the queue"
                return path, f"Placed by {label}{creation}."
            except RuleSkipped as reason:
                skip_reasons.append(f"{label}: {reason}")
                self.steps.spend(len(skip_reasons[-1]) // 4)
        if application.is_forced:
            return RECOVERY_QUEUE, "No rule placed it, and it is forced, so it goes to the recovery queue."
        if self.tree.find(FALLBACK_QUEUE):
            try:
                self._check_access(FALLBACK_QUEUE, application)
                reasons = "; ".join(skip_reasons)
                return FALLBACK_QUEUE, f"It falls back to {FALLBACK_QUEUE}, as no rule placed it; {reasons}."
            except RuleSkipped as reason:
                skip_reasons.append(f"the fallback: {reason}")
        raise Rejected(f"no rule placed it; {'; '.join(skip_reasons)}")

    def _run_rule(self, rule: Rule, application: Application) -> str:
        """Returns the path that a rule gives for an application. Raises `RuleSkipped` if it gives none."""
        kind = rule.name.lower()
        if kind == TEST_RULE:
            self.steps.spend(3 + len(application.queue))
            if application.queue:
                _check_names(application.queue)
            return application.queue.replace(".", "_dot_") or TEST_RULE
        name = _read_queue_name(rule, application)
        self.steps.spend(3 + len(name))
        if rule.filter and not self._passes_filter(rule.filter, application):
            raise RuleSkipped(f"its filter leaves out {application.user}")
        is_full_path = kind != "user" and name.startswith(ROOT if kind == "fixed" else f"{ROOT}.")
        if not is_full_path and kind != "fixed":
            name = name.replace(".", "_dot_")
        _check_names(name)
        path = name if is_full_path else f"{self._run_parent_rule(rule.parent, application)}.{name}"
        if not rule.create and not self.tree.find(path):
            raise RuleSkipped(f"{path} does not exist, and the rule may not create it")
        return path

    def _run_parent_rule(self, rule: Rule | None, application: Application) -> str:
        """Returns the path of the parent queue that a parent rule gives, or root if there is no such rule."""
        if rule is None:
            return ROOT
        path = self._run_rule(rule, application)
        if not path.startswith(f"{ROOT}."):
            path = f"{ROOT}.{path}"
        self.steps.spend(1 + len(path) // 100)
        queue = self.tree.find(path)
        if queue and queue.is_leaf:
            raise Rejected(f"a parent rule gave {queue.path}, which is a leaf queue")
        return path

    def _check_access(self, path: str, application: Application) -> None:
        """Raises `RuleSkipped` if the path is a parent queue, or if no ACL on it or above it admits the user."""
        queue = self.tree.find(path) or self.tree.find_nearest(path)
        if queue is None:
            raise SchedulerCrash(f"The scheduler crashes when a rule gives {path}, which is outside root.")
        if not queue.is_leaf and self.tree.find(path):
            raise RuleSkipped(f"{queue.path} is a parent queue")
        groups = set(application.groups)
        self.steps.spend(queue.depth + len(groups) // 10)
        for holder in queue.up_to_root():
            if holder.path == RECOVERY_QUEUE:
                break
            for acl in holder.acls.values():
                if acl.anyone:
                    return
                self.steps.spend(1 + (len(acl.users) + len(acl.groups)) // 20)
                if application.user in acl.users or not groups.isdisjoint(acl.groups):
                    return
        raise RuleSkipped(f"no ACL lets {application.user} submit to {queue.path}")

    def _passes_filter(self, rule_filter: Filter, application: Application) -> bool:
        """Checks whether a rule applies to an application. A filter with no users and no groups matches everyone."""
        matches = (
            not (rule_filter.users or rule_filter.groups)
            or self._matches_any("users", rule_filter.users, [application.user])
            or self._matches_any("groups", rule_filter.groups, application.groups)
        )
        return not matches if rule_filter.type == "deny" else matches

    def _matches_any(self, kind: str, listed: list[str], names: list[str]) -> bool:
        """Checks whether a filter's list of `users` or `groups` matches any of an application's names."""
        if is_pattern(listed):
            pattern = compile_pattern(listed[0])
            # RE2 may build and keep a state of the pattern for each character.
            self.steps.spend((len(names) + sum(map(len, names))) * (10 + pattern.programsize // 10))
            return any(map(pattern.search, names))
        self.steps.spend(1 + (len(listed) + len(names)) // 20)
        return any(map(NAME_PATTERNS[kind].fullmatch, set(names).intersection(listed)))


def _read_queue_name(rule: Rule, application: Application) -> str:
    """Returns the queue name or path that a rule takes from the application, or from its own value."""
    kind = rule.name.lower()
    value = rule.value.lower()
    if kind == "tag":
        if not application.tags.get(value):
            raise RuleSkipped(f"the application has no tag {value}")
        return application.tags[value]
    name = {"provided": application.queue, "user": application.user, "fixed": value}[kind]
    if not name:
        raise RuleSkipped("the application names no queue")
    return name


def _check_names(path: str) -> None:
    """Raises `Rejected` if any part of a path is not a valid queue name."""
    for name in path.split("."):
        if not QUEUE_NAME.fullmatch(name):
            raise Rejected(f'"{name}" is not a valid queue name')
