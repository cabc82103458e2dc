"""Warnings about text that the scheduler loads and then ignores or misreads."""

import re
from collections.abc import Iterator

from scheduler_ui.schedulers.findings import suggestion, version_of
from scheduler_ui.schedulers.model import Finding
from scheduler_ui.schedulers.resources import format_amount
from scheduler_ui.schedulers.yarn.config.acls import RIGHTS
from scheduler_ui.schedulers.yarn.config.configuration import quoted, subject, warning
from scheduler_ui.schedulers.yarn.config.java import parse_boolean, trim
from scheduler_ui.schedulers.yarn.config.keys import (
    FLEXIBLE,
    MANAGED,
    NOT_IN_A_NAME,
    PREFIX,
    TEMPLATE_PREFIXES,
    labelled,
    split_key,
    split_label,
    split_template,
)
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE, ANY_QUEUE, GLOBAL, LATEST, Rule, rule_for
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, UNITS, WEIGHT, Capacity, entries
from scheduler_ui.schedulers.yarn.engine.tree import Node, Tree

FORMER_NAMES = {"acl_administer_jobs": "acl_administer_queue", "acl_submit_jobs": "acl_submit_applications"}
PLAIN_AMOUNTS = re.compile(r"\[memory=\d+(?:[MGT]i)?, ?vcores=\d+\]")


def repeated_keys(tree: Tree) -> Iterator[Finding]:
    document = tree.config.document
    for index in document.overruled:
        key, value, _ = document.definitions[index]
        if key.startswith(PREFIX):
            queue, setting = split_key(key)
            where = f" on line {line}" if (line := document.line(index)) else ""
            kept = quoted(document.properties.get(key, ""))
            message = f"{subject(queue, setting)} is set twice: {kept} counts, and {quoted(value)}{where} does not."
            yield warning(f"{message} Remove one.", queue, setting)


def repeated_or_dotted_names(tree: Tree) -> Iterator[Finding]:
    for node in tree.nodes.values():
        names = node.values.get("queues")
        if names and len(set(names)) < len(names):
            yield warning(f"{node.path} lists a child twice, which counts double until a refresh.", node.path, "queues")
        if names and (odd := [name for name in names if not name or NOT_IN_A_NAME.search(name)]):
            message = f"{node.path} lists a child named {quoted(odd[0])}. A name should be one word with no dot."
            yield warning(message, node.path, "queues")


def unlisted_queues(tree: Tree) -> Iterator[Finding]:
    """One for each missing queue, however many keys it and its descendants have."""
    # A name that is listed amiss, as in "a b" or "root.a", has its finding on that list.
    seen = {
        (node.path, name)
        for node in tree.nodes.values()
        for child in node.children
        for name in NOT_IN_A_NAME.split(child.name)
    }
    for path, section in tree.config.sections.items():
        if not path or path in tree.nodes:
            continue
        parent, name = next((pair for pair in splits(path) if pair[0] in tree.nodes), ("root", path))
        setting = next(iter(section))
        is_template = name == "*" and all(split_template(each)[0] for each in section)
        is_farewell = tree.refreshing and section == {"state": "STOPPED"}
        is_future = tree.nodes[parent].kind in ("flexible", "managed") and name != "*"
        if is_template or is_farewell or is_future or (parent, name) in seen:
            continue
        seen.add((parent, name))
        if name == "*":
            yield warning(f"{path}.{setting} has no effect: a wildcard counts only in a template.", path, setting)
        else:
            message = (
                f"{parent}.queues does not list {name}, so {path}.{setting} and any other key under it is ignored."
            )
            yield warning(message + likely_meaning(tree, parent, name, f"{path}.{setting}"), path, setting)


def splits(path: str) -> Iterator[tuple[str, str]]:
    """Each ancestor's path with the name that follows it, nearest first."""
    names = path.split(".", 200)
    return ((".".join(names[:depth]), names[depth]) for depth in range(len(names) - 1, 0, -1))


def likely_meaning(tree: Tree, parent: str, name: str, key: str) -> str:
    if elsewhere := tree.find(name):
        return f" Did you mean {elsewhere.path}?"
    return (
        suggestion(name, (child.name for child in tree.nodes[parent].children), f"{parent}.")
        or suggestion(key.removeprefix(f"{parent}."), (each for each in ANY_QUEUE if "." in each), f"{parent}.")
        or " List it, or remove its keys."
    )


def written_settings(tree: Tree) -> Iterator[tuple[str, str, str, Rule | None]]:
    """The queue, setting, text and rule of each key worth a closer look. Most are plainly right, and left out."""
    for queue, section in tree.config.sections.items():
        node = tree.nodes.get(queue)
        for setting, text in section.items() if node or not queue or "*" in queue else ():
            if not node or node.values.get(setting) is None:
                yield queue, setting, text, rule_for(queue, split_template(setting)[1] if queue else setting)


def unread_settings(tree: Tree) -> Iterator[Finding]:
    for queue, setting, text, rule in written_settings(tree):
        node = tree.nodes.get(queue)
        if not rule:
            yield warning(
                f"Nothing reads {subject(queue, setting)}.{likely_setting(tree, queue, setting)}", queue, setting
            )
        elif rule.parse is parse_boolean and parse_boolean(text) is None:
            message = f"{subject(queue, setting)} is {quoted(text)}, which counts as not set. Write true or false."
            yield warning(message, queue, setting)
        elif node and setting in ANY_QUEUE and setting not in node.values and trim(text) not in (rule.default, "*"):
            place = "parents" if node.kind == "leaf" else "leaves, which do not inherit it"
            yield warning(f"{setting} has no effect on {queue}. It counts only on {place}.", queue, setting)


def misspelt_prefixes(tree: Tree) -> Iterator[Finding]:
    for key in tree.config.properties:
        if not key.startswith(PREFIX):
            _, root, rest = f".{key}".partition(".root.")
            meant = PREFIX + (f"root.{rest}" if root else key.rpartition(".")[2])
            if rule_for(*split_key(meant)):
                yield Finding("warning", f"Nothing reads {key}. Did you mean {meant}?", key=key)


def idle_templates(tree: Tree) -> Iterator[Finding]:
    for path, templates in tree.config.templates.items():
        for kind, properties in templates.items() if path in tree.nodes else ():
            needed, switch = ("managed", MANAGED) if kind == "legacy" else ("flexible", FLEXIBLE)
            if tree.nodes[path].kind != needed:
                prefix = TEMPLATE_PREFIXES[kind]
                message = f"{prefix}* of {path} has no effect until its {switch}enabled is true."
                yield warning(message, path, prefix + next(iter(properties)))


def spaced_acls(tree: Tree) -> Iterator[Finding]:
    for node in tree.nodes.values():
        for setting in RIGHTS:
            text = node.texts.get(setting, "")
            if text.partition(" ")[0].endswith(",") and (groups := node.values[setting].groups):
                message = f"{subject(node.path, setting)} is {quoted(text)}, so {groups[0]} counts as a group"
                yield warning(f"{message}: the first space ends the users. Remove it.", node.path, setting)


def likely_setting(tree: Tree, queue: str, setting: str) -> str:
    if not queue:
        owner, _, name = setting.rpartition(".")
        if name in ANY_QUEUE and (node := tree.nodes.get(f"root.{owner}") or tree.find(owner)):
            return f" Did you mean {node.path}.{name}?"
        return suggestion(setting, GLOBAL) or " Remove it."
    name = split_label(split_template(setting)[1])[1]
    candidates = [each for each in ANY_QUEUE if each != name]
    return suggestion(FORMER_NAMES.get(name, name), candidates, setting.removesuffix(name)) or " Remove it."


def misread_capacities(tree: Tree) -> Iterator[Finding]:
    for node in tree.nodes.values():
        for label, part in node.parts.items():
            for setting, capacity in ("capacity", part.capacity), ("maximum-capacity", part.limit):
                if problem := capacity.text and misreading(tree, node, capacity, setting):
                    setting = labelled(label, setting)
                    yield warning(
                        f"{setting} of {node.path} is {quoted(capacity.text)}, {problem}.", node.path, setting
                    )


def misreading(tree: Tree, node: Node, capacity: Capacity, setting: str) -> str:
    if "[" not in capacity.text:
        if not (tree.config.legacy or capacity.vector or trim(capacity.text) == "-1"):
            return "which counts as not set outside legacy queue mode. Write plain digits"
        if tree.config.legacy and node.is_absolute and node.parent and capacity.fraction < 1:
            return "but a percentage is ignored on a queue with absolute amounts. Write amounts here too"
        return ""
    if tree.config.legacy and not (capacity.is_absolute and capacity.kinds <= {ABSOLUTE}):
        return "which legacy queue mode ignores. Write only amounts, or set legacy-queue-mode.enabled to false"
    if tree.config.legacy and node.parent and not node.is_absolute:
        return "but amounts are ignored on a queue with a percentage or a weight. Write a percentage"
    for name, value in () if PLAIN_AMOUNTS.fullmatch(capacity.text) else entries(capacity.text.replace(" ", "")):
        if problem := misread_entry(tree, capacity, name, value):
            return problem
    if (
        setting == "capacity"
        and not capacity.vector.get("memory-mb", (1,))[0]
        and any(v for v, _ in capacity.vector.values())
    ):
        return "which has no memory, and so guarantees nothing. Add memory"
    return ""


def misread_entry(tree: Tree, capacity: Capacity, name: str, value: str) -> str:
    unit = value.lstrip("0123456789.")
    if name not in tree.cluster.names:
        known = any(tree.cluster.whole) or "yarn.resource-types" in tree.config.site
        return f"but the cluster has no resource {name}, so that part is ignored" if known else ""
    if unit not in (*UNITS, PERCENT, WEIGHT):
        outcome = "nothing" if tree.config.legacy else value.removesuffix(unit) + " MiB" * (name == "memory-mb")
        return f"but {unit} is no unit, so {value} counts as {outcome}. The units are Mi, Gi and Ti"
    if unit and unit in UNITS and name == "memory-mb" and "." in value:
        return f"but {value} loses its decimals. Write it in a smaller unit"
    if unit and unit in UNITS and (name != "memory-mb" or not unit.endswith("i")):
        amount = format_amount(name, capacity.vector.get(name, (0, ""))[0])
        return f"where {value} counts as {amount}. Write {'Mi, Gi or Ti' if name == 'memory-mb' else 'no unit'}"
    return ""


def am_shares_in_percent(tree: Tree) -> Iterator[Finding]:
    shares = {"": tree.config.globals[AM_SHARE]} | {
        path: node.values.get(AM_SHARE) for path, node in tree.nodes.items()
    }
    for queue, share in shares.items():
        if share and share > 1:
            message = f"{subject(queue, AM_SHARE)} is a fraction despite its name, so {share:g} means {share:.0%}."
            yield warning(f"{message} Did you mean {share / 100:g}?", queue, AM_SHARE)


def newer_features(tree: Tree, release: str) -> Iterator[Finding]:
    if (version := version_of(release, LATEST)) >= LATEST:
        return
    for queue, section in tree.config.sections.items():
        for setting, text in section.items():
            if (since := first_release(queue, setting, trim(text))) > version:
                message = f"{subject(queue, setting)} as {quoted(text)} needs Hadoop {since[0]}.{since[1]}"
                yield warning(f"{message}, and this cluster runs {release}. It may be refused.", queue, setting)
    for name, paths in tree.paths_by_name.items() if version < (3, 3) else ():
        if len(leaves := sorted(path for path in paths if tree.nodes[path].kind == "leaf")) > 1:
            yield warning(f"Hadoop {release} refuses two leaves named {name}: {leaves[0]} and {leaves[1]}.", leaves[1])


def first_release(queue: str, setting: str, text: str) -> tuple[int, ...]:
    name = split_label(split_template(setting)[1])[1]
    if name in ("capacity", "maximum-capacity"):
        return (3, 4) if re.search(r"\d[w%]", text) else (3, 1) if "[" in text else ()
    if (name, text[:1]) == ("user-limit-factor", "-") or (name == "minimum-user-limit-percent" and "." in text):
        return 3, 4
    rule = rule_for(queue, setting)
    return rule.since if rule and text != rule.default else ()
