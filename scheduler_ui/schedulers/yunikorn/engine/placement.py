"""Places applications by the rules, and creates the queues that they need."""

import json
from collections.abc import Callable
from typing import Any

from scheduler_ui.schedulers.model import MAX_DEPTH, Submission
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.checks.placement_rules import TEST_KIND, build_fault
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT, Filter, Rule
from scheduler_ui.schedulers.yunikorn.config.syntax import MAX_INT64, NAMES, QUEUE_NAME, compile_pattern, is_pattern
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue, unless_zero

FALLBACK = "root.default"
RECOVERY_NAME = "@recovery@"
RECOVERY = f"{ROOT}.{RECOVERY_NAME}"
TRUE = ("1", "t", "T", "true", "True", "TRUE")


class Rejected(Exception):
    """The application is refused, whatever later rules say."""


class Skipped(Exception):
    """The rule gives nothing, so the next one is tried."""


class Crashed(Exception):
    """The scheduler's process ends."""


class Application:
    def __init__(self, submission: Submission) -> None:
        self.user, self.groups, self.queue = submission.user, submission.groups, submission.queue or ""
        self.tags = {key.lower(): value for key, value in submission.tags.items()}
        self.is_forced = self.tags.get("application.create.force") in TRUE  # It was running before a restart.


class Placer:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.rules = tree.config.placementrules or [Rule(name="provided")]
        self.has_rules = not any(map(build_fault, self.rules))
        self.last_groups: dict[str, list[str]] = {}

    def place(self, submission: Submission) -> tuple[str | None, str]:
        """The queue, or None, and the reason."""
        application = Application(submission)
        try:
            self._identify(application)
            path, reason = self._choose(application)
            queue = self.tree.find(path) or self.create(path)
            if not queue.is_leaf:
                raise Rejected(f"{queue.path} is a parent queue")
        except Rejected as refusal:
            return None, f"Rejected: {refusal}."
        if queue.is_dynamic and queue.path != RECOVERY:
            _apply_tags(queue, application.tags)
        return queue.path, reason

    def create(self, path: str, running: Tree | None = None) -> TreeQueue:
        """A queue from before a reload keeps the template that it got from the `running` tree."""
        queue = self.tree.nearest(path)
        if queue is None or queue.is_leaf:
            raise Rejected(f"{path} cannot be created below a leaf queue")
        names = path.split(".")[queue.depth + 1 :]
        if queue.depth + len(names) > MAX_DEPTH:
            raise Rejected(f"the queue would be more than {MAX_DEPTH} levels deep")
        template_owner = ((running and running.nearest(path)) or queue).template_owner
        for remaining, name in zip(range(len(names), 0, -1), names, strict=True):
            if not QUEUE_NAME.fullmatch(name) or (name == RECOVERY_NAME and path.lower() != RECOVERY):
                raise Rejected(f'no queue may be named "{name}"')
            queue = self.tree.create(queue, name, remaining == 1, template_owner)
        return queue

    def creation_test(self) -> Callable[[TreeQueue], bool]:
        """Tells whether some rule may create a queue right below a parent."""
        parents = set()
        for rule in self.rules if self.has_rules else ():
            if not rule.create:
                continue
            *outer, last = rule.chain()
            if last.name.lower() in ("provided", "tag") or any(link.name.lower() != "fixed" for link in outer):
                return lambda _: True  # The application supplies a path.
            path = ".".join(link.value if link.name.lower() == "fixed" else "*" for link in rule.chain())
            path = path if path.lower().startswith(ROOT) else f"{ROOT}.{path}"
            if not self.tree.find(path):
                parents.add(self.tree.nearest(path))
        return parents.__contains__

    def _identify(self, application: Application) -> None:
        if not application.user and application.is_forced:
            application.user, application.groups = "nobody", ["nogroup"]
        if not application.user or (application.groups and not NAMES["users"].fullmatch(application.user)):
            raise Rejected(f'"{application.user}" is not a valid user name')
        application.groups = application.groups or self.last_groups.get(application.user) or [application.user]
        self.last_groups[application.user] = application.groups

    def _choose(self, application: Application) -> tuple[str, str]:
        if not self.has_rules:
            raise Rejected("a placement rule is broken, so the scheduler runs with none")
        skipped = []
        for number, rule in enumerate(self.rules, 1):
            label = f"rule {number} ({rule.name})"
            try:
                path = self._follow(rule, application)
                if path != RECOVERY or not application.is_forced:
                    self._admit(path, application)
                return path, f"Placed by {label}{'' if self.tree.find(path) else ', which creates the queue'}."
            except Skipped as why:
                skipped.append(f"{label}: {why}")
        if application.is_forced:
            return RECOVERY, "No rule placed it, and it is forced, so it goes to the recovery queue."
        if self.tree.find(FALLBACK):
            try:
                self._admit(FALLBACK, application)
                return FALLBACK, f"It falls back to {FALLBACK}, as no rule placed it; {'; '.join(skipped)}."
            except Skipped as why:
                skipped.append(f"the fallback: {why}")
        raise Rejected(f"no rule placed it; {'; '.join(skipped)}")

    def _follow(self, rule: Rule, application: Application) -> str:
        kind = rule.name.lower()
        if kind == TEST_KIND:
            _check_names(application.queue.split(".") if application.queue else [])
            return application.queue.replace(".", "_dot_") or TEST_KIND
        name = _name_from(rule, application)
        if rule.filter and not _passes(rule.filter, application):
            raise Skipped(f"its filter leaves out {application.user}")
        if kind != "user" and name.startswith(ROOT if kind == "fixed" else f"{ROOT}."):
            _check_names(name.split("."))
            path = name
        else:
            name = name if kind == "fixed" else name.replace(".", "_dot_")
            _check_names(name.split("."))
            path = f"{self._parent(rule.parent, application) if rule.parent else ROOT}.{name}"
        if not rule.create and not self.tree.find(path):
            raise Skipped(f"{path} does not exist, and the rule may not create it")
        return path

    def _parent(self, rule: Rule, application: Application) -> str:
        path = self._follow(rule, application)
        path = path if path.startswith(f"{ROOT}.") else f"{ROOT}.{path}"
        if (queue := self.tree.find(path)) and queue.is_leaf:
            raise Rejected(f"a parent rule gave {queue.path}, which is a leaf queue")
        return path

    def _admit(self, path: str, application: Application) -> None:
        queue = self.tree.nearest(path)
        if queue is None:
            raise Crashed(f"The scheduler crashes when a rule gives {path}, which is outside root.")
        if not queue.is_leaf and self.tree.find(path):
            raise Skipped(f"{queue.path} is a parent queue")
        for each in queue.lineage():
            if each.path == RECOVERY:
                break
            for acl in each.acls.values():
                if acl.anyone or application.user in acl.users or not set(application.groups).isdisjoint(acl.groups):
                    return
        raise Skipped(f"no ACL lets {application.user} submit to {queue.path}")


def _name_from(rule: Rule, application: Application) -> str:
    kind, value = rule.name.lower(), rule.value.lower()
    sources = {"provided": application.queue, "user": application.user, "fixed": value}
    if name := sources.get(kind, application.tags.get(value)):
        return name
    raise Skipped(f"the application has no tag {value}" if kind == "tag" else "the application names no queue")


def _check_names(names: list[str]) -> None:
    for name in names:
        if not QUEUE_NAME.fullmatch(name):
            raise Rejected(f'"{name}" is not a valid queue name')


def _passes(written: Filter, application: Application) -> bool:
    matches = (
        not (written.users or written.groups)
        or _matches("users", written.users, [application.user])
        or _matches("groups", written.groups, application.groups)
    )
    return matches != (written.type == "deny")


def _matches(kind: str, listed: list[str], names: list[str]) -> bool:
    if is_pattern(listed):
        return any(map(compile_pattern(listed[0]).search, names))
    return any(name in listed and NAMES[kind].fullmatch(name) for name in names)


def _apply_tags(queue: TreeQueue, tags: dict[str, str]) -> None:
    """A namespace's annotations replace a dynamic queue's limits. Either resource tag replaces both values."""
    guaranteed, maximum = (_tagged(tags.get(f"namespace.resource{key}", "")) for key in ("guaranteed", "quota"))
    if guaranteed or maximum:
        queue.guaranteed, queue.maximum, queue.tagged = guaranteed, maximum, True
    digits = tags.get("namespace.resourcemaxapps", "").lstrip("0")
    if digits.isascii() and digits.isdigit() and len(digits) <= 20 and int(digits) < 2**64:
        queue.max_applications = int(digits)


def _tagged(text: str) -> Resources:
    """Reads `{"resources": {"vcore": {"value": 1000}}}`, whose field names Go takes in any case."""
    try:
        resources = {name: _field(each, "value") for name, each in _field(json.loads(text), "resources").items()}
    except (ValueError, AttributeError, RecursionError):
        return {}
    resources = {name: 0 if amount is None else amount for name, amount in resources.items()}
    is_valid = all(type(amount) is int and 0 <= amount <= MAX_INT64 for amount in resources.values())
    return unless_zero(resources) if is_valid else {}


def _field(fields: Any, name: str) -> Any:
    return {key.lower(): value for key, value in fields.items()}.get(name)
