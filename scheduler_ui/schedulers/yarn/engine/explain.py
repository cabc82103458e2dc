"""Where a queue's settings come from, and who may submit to it."""

from scheduler_ui.schedulers.model import Arithmetic, Explanation, Grant, Setting
from scheduler_ui.schedulers.yarn.config.acls import RIGHTS
from scheduler_ui.schedulers.yarn.config.keys import LABELS, full_key, split_template
from scheduler_ui.schedulers.yarn.config.settings import ON_LEAF, ON_PARENT, Rule, rule_for
from scheduler_ui.schedulers.yarn.engine.placement import acls_of
from scheduler_ui.schedulers.yarn.engine.tree import Node, Tree

NO_KEY = "The queue has no capacity on this partition."
STALE = "Left over from the previous config, until the ResourceManager restarts."


def explain(tree: Tree, node: Node) -> Explanation:
    arithmetic = {}
    for label in tree.cluster.partitions:
        part = node.parts.get(label, tree.absent)
        unsized = STALE if any(part.maximum) else NO_KEY
        arithmetic[label] = Arithmetic(part.why_guaranteed or unsized, part.why_maximum or unsized)
    return Explanation(settings_of(tree, node), arithmetic, grants_of(tree, node))


def settings_of(tree: Tree, node: Node) -> list[Setting]:
    rules = ON_LEAF if node.kind == "leaf" else ON_PARENT
    settings = [
        written(node, name) if name in node.texts else unwritten(tree, node, name, rule)
        for name, rule in rules.items()
        if name != "queues"
    ]
    dotted = (name for name in node.texts if "." in name and name not in rules and not split_template(name)[0])
    settings += [written(node, name) for name in dotted if rule_for(node.path, name)]
    settings += [
        Setting(f"user-settings.{user}.weight", f"{weight:g}", "inherited", owner)
        for user, (weight, owner) in node.user_weights.items()
        if owner != node.path
    ]
    return [setting for setting in settings if setting]


def written(node: Node, name: str) -> Setting:
    source = (node.sources or {}).get(name)
    return Setting(
        name, node.texts[name], "here" if source is None else "template" if source else "default", source or ""
    )


def unwritten(tree: Tree, node: Node, name: str, rule: Rule) -> Setting | None:
    if name == "capacity":
        return Setting(name, node.parts[""].capacity.text or ("0" if node.parent else "100"), "default")
    if name == "default-node-label-expression" and not node.default_label:
        return None
    if rule.fallback == "global" and name in tree.config.sections[""]:
        return Setting(name, tree.config.sections[""][name], "inherited", full_key("", name))
    for ancestor in node.lineage() if rule.fallback == "parent" else ():
        if name in ancestor.texts and (ancestor.parent or name != LABELS):  # Root has every label, whatever it says.
            return Setting(name, ancestor.texts[name], "inherited", ancestor.path)
    return Setting(name, rule.default, "default") if rule.default else None


def grants_of(tree: Tree, node: Node) -> list[Grant]:
    if not tree.cluster.enforces_acls:
        return [Grant("anyone")]
    grants = []
    for queue in node.lineage():
        for setting, acl in acls_of(queue).items():
            if acl.anyone:
                grants.append(Grant("anyone", "", queue.path, RIGHTS[setting]))
            else:
                grants += [Grant("user", name, queue.path, RIGHTS[setting]) for name in acl.users]
                grants += [Grant("group", name, queue.path, RIGHTS[setting]) for name in acl.groups]
    return grants
