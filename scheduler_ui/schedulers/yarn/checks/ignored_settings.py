"""Finds keys and values that the scheduler loads without complaint, and then ignores or misreads."""

import re
from collections.abc import Iterator
from functools import lru_cache

from scheduler_ui.schedulers.findings import MAX_CANDIDATES, format_suggestion
from scheduler_ui.schedulers.model import Finding
from scheduler_ui.schedulers.resources import format_amount
from scheduler_ui.schedulers.yarn.config.acls import RIGHTS
from scheduler_ui.schedulers.yarn.config.configuration import describe_setting, quote, warning
from scheduler_ui.schedulers.yarn.config.java import parse_boolean, trim
from scheduler_ui.schedulers.yarn.config.keys import (
    FLEXIBLE,
    MANAGED,
    MISTAKEN_SEPARATOR,
    PREFIX,
    TEMPLATE_PREFIXES,
    guess_intended_key,
    setting_for_label,
    split_key,
    split_label,
    split_template,
)
from scheduler_ui.schedulers.yarn.config.settings import (
    AM_SHARE,
    GLOBAL_SETTINGS,
    QUEUE_SETTINGS,
    find_spec,
)
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, UNITS, WEIGHT, Capacity, split_entries
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Tree

SCHEDULER_CLASS = "yarn.resourcemanager.scheduler.class"
OTHER_SCHEDULERS = {"FairScheduler": "Fair Scheduler", "FifoScheduler": "FIFO Scheduler"}
RENAMED_SETTINGS = {"acl_administer_jobs": "acl_administer_queue", "acl_submit_jobs": "acl_submit_applications"}
DOTTED_SETTINGS = [name for name in QUEUE_SETTINGS if "." in name]
USUAL_AMOUNTS = re.compile(r"\[memory=\d+(?:[MGT]i)?, ?vcores=\d+\]")  # These need no closer look.


def find_other_scheduler(tree: Tree) -> Iterator[Finding]:
    """Yields a warning if yarn-site.xml selects one of Hadoop's other schedulers, which read none of the config."""
    class_name = trim(tree.config.site.get(SCHEDULER_CLASS, "")).rpartition(".")[2]
    if class_name in OTHER_SCHEDULERS:
        message = (
            f"This site runs the {OTHER_SCHEDULERS[class_name]}, which never reads this config. "
            f"Remove {SCHEDULER_CLASS} from yarn-site.xml to get the Capacity Scheduler."
        )
        yield Finding("warning", message, key=SCHEDULER_CLASS, code="other-scheduler")


def find_repeated_keys(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each definition that another of the same key overrides."""
    document = tree.config.document
    for index in document.overridden:
        key, value, _ = document.definitions[index]
        if not key.startswith(PREFIX):
            continue
        path, setting = split_key(key)
        line = document.line_number(index)
        where = f" on line {line}" if line else ""
        kept = document.properties.get(key, "")
        yield warning(
            f"{describe_setting(path, setting)} is set twice: {quote(kept)} counts, and {quote(value)}{where} "
            "does not. Remove one.",
            path,
            setting,
            code="repeated-key",
        )


def find_odd_child_names(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each parent that lists a child twice, or under a name that is empty or not one word."""
    for queue in tree.queues.values():
        names = queue.values.get("queues")
        if not names:
            continue
        if len(set(names)) < len(names):
            message = f"{queue.path} lists a child twice, which counts double until a refresh."
            yield warning(message, queue.path, "queues", code="odd-queue-name")
        if odd_names := [name for name in names if not name or MISTAKEN_SEPARATOR.search(name)]:
            message = f"{queue.path} lists a child named {quote(odd_names[0])}. A name should be one word with no dot."
            yield warning(message, queue.path, "queues", code="odd-queue-name")


def find_unlisted_queues(tree: Tree) -> Iterator[Finding]:
    """Yields one warning for each queue that has keys, or whose descendants do, but that its parent does not list."""
    reported = names_in_mistyped_lists(tree)
    for path, section in tree.config.sections.items():
        if not path or path in tree.queues:
            continue
        parent, name = find_nearest_ancestor(tree, path)
        is_template = name == "*" and all(split_template(setting)[0] for setting in section)
        is_being_removed = tree.is_refresh and section == {"state": "STOPPED"}
        may_be_auto_created = parent.creates_queues and name != "*"
        if is_template or is_being_removed or may_be_auto_created or (parent.path, name) in reported:
            continue
        reported.add((parent.path, name))
        setting = next(iter(section))
        key = f"{path}.{setting}"
        if name == "*":
            yield warning(
                f"{key} has no effect: a wildcard counts only in a template.", path, setting, code="ineffective-setting"
            )
        else:
            message = f"{parent.path}.queues does not list {name}, so {key} and any other key under it is ignored."
            yield warning(message + suggest_queue(tree, parent, name, key), path, setting, code="unlisted-queue")


def names_in_mistyped_lists(tree: Tree) -> set[tuple[str, str]]:
    """Returns each parent and name that is listed wrongly, as in `a b` or `root.a`. The list has its own finding."""
    names: set[tuple[str, str]] = set()
    for queue in tree.queues.values():
        for child in queue.children:
            if MISTAKEN_SEPARATOR.search(child.name):
                tree.budget.steps.spend(20 * len(child.name))
                names.update((queue.path, name) for name in MISTAKEN_SEPARATOR.split(child.name))
    return names


def find_nearest_ancestor(tree: Tree, path: str) -> tuple[CSQueue, str]:
    """Returns the nearest existing queue above a path, and the name that follows it in the path."""
    tree.budget.steps.spend(path.count("."))
    parent, _, name = path.rpartition(".")
    while parent and parent not in tree.queues:
        parent, _, name = parent.rpartition(".")
    return (tree.queues[parent], name) if parent else (tree.root, path)


def suggest_queue(tree: Tree, parent: CSQueue, name: str, key: str) -> str:
    """Returns a sentence that guesses what the key of an unlisted queue was meant to be."""
    if elsewhere := tree.find(name):
        return f" Did you mean {elsewhere.path}?"
    # To compare two names takes time in proportion to the product of their lengths.
    tree.budget.steps.spend(min(len(parent.children), MAX_CANDIDATES) * len(name[:100]) ** 2 // 8)
    prefix = f"{parent.path}."
    return (
        format_suggestion(name, (child.name for child in parent.children), prefix)
        or format_suggestion(key.removeprefix(prefix), DOTTED_SETTINGS, prefix)
        or " List it, or remove its keys."
    )


def find_unread_settings(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each setting that is unknown, is no valid boolean, or is on the wrong kind of queue."""
    for path, section in tree.config.sections.items():
        queue = tree.queues.get(path)
        if path and not queue and "*" not in path:  # `find_unlisted_queues` reports these.
            continue
        for setting, text in section.items():
            was_read = queue and queue.values.get(setting) is not None
            if not was_read and (finding := check_unread_setting(tree, path, setting, text)):
                yield finding


def check_unread_setting(tree: Tree, path: str, setting: str, text: str) -> Finding | None:
    """Returns a warning that says why the scheduler ignores a setting, or None if it does not."""
    spec = find_spec(path, split_template(setting)[1] if path else setting)
    if not spec:
        advice = suggest_queue_setting(setting) if path else suggest_global_setting(tree, setting)
        message = f"Nothing reads {describe_setting(path, setting)}.{advice}"
        return warning(message, path, setting, code="unknown-setting")
    if spec.parse is parse_boolean and parse_boolean(text) is None:
        message = f"{describe_setting(path, setting)} is {quote(text)}, which counts as not set. Write true or false."
        return warning(message, path, setting, code="misread-value")
    queue = tree.queues.get(path)
    if queue and setting in QUEUE_SETTINGS and setting not in queue.values and trim(text) not in (spec.default, "*"):
        place = "parents" if queue.kind == "leaf" else "leaves, which do not inherit it"
        message = f"{setting} has no effect on {path}. It counts only on {place}."
        return warning(message, path, setting, code="ineffective-setting")
    return None


def suggest_global_setting(tree: Tree, setting: str) -> str:
    """Returns a sentence that guesses what an unknown global setting was meant to be."""
    short_path, _, name = setting.rpartition(".")  # It may be a queue's setting whose key lacks `root.`.
    queue = tree.queues.get(f"root.{short_path}") or tree.find(short_path)
    if queue and name in QUEUE_SETTINGS:
        return f" Did you mean {queue.path}.{name}?"
    return format_suggestion(setting, GLOBAL_SETTINGS) or " Remove it."


@lru_cache(maxsize=128)  # A guess is slow, and thousands of queues may repeat one typo.
def suggest_queue_setting(setting: str) -> str:
    """Returns a sentence that guesses what a queue's unknown setting was meant to be."""
    name = bare_name(setting)
    candidates = [known for known in QUEUE_SETTINGS if known != name]
    return format_suggestion(RENAMED_SETTINGS.get(name, name), candidates, setting.removesuffix(name)) or " Remove it."


def bare_name(setting: str) -> str:
    """Returns a setting's name without its template prefix and its label."""
    _, in_template = split_template(setting)
    _, name = split_label(in_template)
    return name


def find_misspelt_prefixes(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each key that would be a known setting if it began with `yarn.scheduler.capacity.`."""
    for key in tree.config.properties:
        if key.startswith(PREFIX):
            continue
        meant = guess_intended_key(key)
        if find_spec(*split_key(meant)):
            yield Finding("warning", f"Nothing reads {key}. Did you mean {meant}?", key=key, code="unknown-setting")


def find_unused_templates(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each template on a queue whose auto-creation of that kind is off."""
    for path, templates in tree.config.templates.items():
        if path not in tree.queues:
            continue
        for kind, properties in templates.items():
            needed_kind = "managed" if kind == "legacy" else "flexible"
            if tree.queues[path].kind != needed_kind:
                prefix = TEMPLATE_PREFIXES[kind]
                switch = (MANAGED if kind == "legacy" else FLEXIBLE) + "enabled"
                message = f"{prefix}* of {path} has no effect until its {switch} is true."
                yield warning(message, path, prefix + next(iter(properties)), code="ineffective-setting")


def find_spaces_in_user_lists(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each ACL such as `ana, bo`, where the space makes `bo` a group."""
    for queue in tree.queues.values():
        for setting in RIGHTS:
            if setting not in queue.texts:
                continue
            text = queue.texts[setting]
            users, _, _ = text.partition(" ")
            if users.endswith(",") and queue.values[setting].groups:
                first_group = queue.values[setting].groups[0]
                yield warning(
                    f"{describe_setting(queue.path, setting)} is {quote(text)}, so {first_group} counts as a group: "
                    "the first space ends the users. Remove it.",
                    queue.path,
                    setting,
                    code="misread-acl",
                )


def find_misread_capacities(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each capacity or maximum that the scheduler accepts but does not read as it was meant."""
    for queue in tree.queues.values():
        for label, quota in queue.quotas.items():
            for name, capacity in (("capacity", quota.capacity), ("maximum-capacity", quota.max_capacity)):
                if not capacity.text:
                    continue
                if "[" in capacity.text:
                    problem = explain_misread_brackets(tree, queue, capacity, name)
                else:
                    problem = explain_misread_number(tree, queue, capacity)
                if problem:
                    setting = setting_for_label(label, name)
                    message = f"{setting} of {queue.path} is {quote(capacity.text)}, {problem}."
                    yield warning(message, queue.path, setting, code="misread-value")


def explain_misread_number(tree: Tree, queue: CSQueue, capacity: Capacity) -> str:
    """Returns a clause that says how a percentage or weight is misread, or "" if it is not."""
    if not tree.config.legacy:
        if not capacity.vector and trim(capacity.text) != "-1":
            return "which counts as not set outside legacy queue mode. Write plain digits"
    elif queue.is_absolute and queue.parent and capacity.fraction < 1:
        return "but a percentage is ignored on a queue with absolute amounts. Write amounts here too"
    return ""


def explain_misread_brackets(tree: Tree, queue: CSQueue, capacity: Capacity, setting: str) -> str:
    """Returns a clause that says how a bracketed capacity is misread, or "" if it is not."""
    if tree.config.legacy and not (capacity.is_absolute and capacity.kinds <= {ABSOLUTE}):
        return "which legacy queue mode ignores. Write only amounts, or set legacy-queue-mode.enabled to false"
    if tree.config.legacy and queue.parent and not queue.is_absolute:
        return "but amounts are ignored on a queue with a percentage or a weight. Write a percentage"
    if not USUAL_AMOUNTS.fullmatch(capacity.text):
        for resource_type, value in split_entries(capacity.text.replace(" ", "")):
            if problem := explain_misread_entry(tree, capacity, resource_type, value):
                return problem
    if setting == "capacity" and capacity.vector:
        memory, _ = capacity.vector["memory-mb"]
        if not memory and any(amount for amount, _ in capacity.vector.values()):
            return "which has no memory, and so guarantees nothing. Add memory"
    return ""


def explain_misread_entry(tree: Tree, capacity: Capacity, resource_type: str, value: str) -> str:
    """Returns a clause that says how one entry, such as `memory=10GB`, is misread, or "" if it is not."""
    if resource_type not in tree.cluster.resource_types:
        types_are_known = any(tree.cluster.total) or "yarn.resource-types" in tree.config.site
        return f"but the cluster has no resource {resource_type}, so that part is ignored" if types_are_known else ""
    unit = value.lstrip("0123456789.")
    is_memory = resource_type == "memory-mb"
    if unit in (ABSOLUTE, PERCENT, WEIGHT):
        return ""
    if unit not in UNITS:
        number = value.removesuffix(unit)
        without_unit = f"{number} MiB" if is_memory else number
        outcome = "nothing" if tree.config.legacy else without_unit
        return f"but {unit} is no unit, so {value} counts as {outcome}. The units are Mi, Gi and Ti"
    if is_memory and "." in value:
        return f"but {value} loses its decimals. Write it in a smaller unit"
    if is_memory and unit.endswith("i"):
        return ""
    amount, _ = capacity.vector.get(resource_type, (0, ABSOLUTE))
    advice = "Mi, Gi or Ti" if is_memory else "no unit"
    return f"where {value} counts as {format_amount(resource_type, amount)}. Write {advice}"


def find_am_shares_in_percent(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each `maximum-am-resource-percent` above 1, as the setting is really a fraction."""
    shares = {"": tree.config.globals[AM_SHARE]}
    shares |= {path: queue.values.get(AM_SHARE) for path, queue in tree.queues.items()}
    for path, share in shares.items():
        if share and share > 1:
            yield warning(
                f"{describe_setting(path, AM_SHARE)} is a fraction despite its name, so {share:g} means {share:.0%}. "
                f"Did you mean {share / 100:g}?",
                path,
                AM_SHARE,
                code="am-share-in-percent",
            )
