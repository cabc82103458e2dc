"""Explains one queue: where its settings come from, how its size is calculated, and who may submit to it."""

from scheduler_ui.schedulers.model import Arithmetic, Explanation, Grant, Setting
from scheduler_ui.schedulers.size_limits import MAX_MESSAGE_BYTES, check_limit
from scheduler_ui.schedulers.yarn.config.acls import RIGHTS
from scheduler_ui.schedulers.yarn.config.keys import LABELS, full_key, split_template
from scheduler_ui.schedulers.yarn.config.settings import LEAF_SETTINGS, PARENT_SETTINGS, SettingSpec, find_spec
from scheduler_ui.schedulers.yarn.engine.placement import acls_of
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Tree

NO_CAPACITY = "The queue has no capacity on this partition."
STALE = "Left over from the previous config, until the ResourceManager restarts."


def explain_queue(tree: Tree, queue: CSQueue) -> Explanation:
    arithmetic = {}
    for label in tree.cluster.partitions:
        quota = tree.quota(queue, label)
        if_not_sized = STALE if any(quota.effective_max) else NO_CAPACITY
        arithmetic[label] = Arithmetic(quota.min_explanation or if_not_sized, quota.max_explanation or if_not_sized)
    return Explanation(list_settings(tree, queue), arithmetic, list_grants(tree, queue))


def list_settings(tree: Tree, queue: CSQueue) -> list[Setting]:
    """Returns every setting that applies to a queue, each with its origin."""
    specs = LEAF_SETTINGS if queue.kind == "leaf" else PARENT_SETTINGS
    ancestors = list(queue.self_and_ancestors())[1:]
    tree.budget.steps.spend(len(ancestors))
    settings = []
    for name, spec in specs.items():
        if name == "queues":
            continue
        if name in queue.texts:
            settings.append(describe_own_setting(queue, name))
        elif setting := describe_unset_setting(tree, queue, ancestors, name, spec):
            settings.append(setting)
    for name in queue.texts:  # The settings that have a label or a user in their name.
        if "." in name and name not in specs and not split_template(name)[0] and find_spec(queue.path, name):
            settings.append(describe_own_setting(queue, name))
    for user, (weight, source_path) in queue.user_weights.items():
        if source_path != queue.path:
            settings.append(Setting(f"user-settings.{user}.weight", f"{weight:g}", "inherited", source_path))
    return settings


def describe_own_setting(queue: CSQueue, name: str) -> Setting:
    """Describes a setting that a queue has from its own key, or that it was given when it was auto-created."""
    source = (queue.template_sources or {}).get(name)
    if source is None:
        return Setting(name, queue.texts[name], "here")
    return Setting(name, queue.texts[name], "template" if source else "default", source)


def describe_unset_setting(
    tree: Tree, queue: CSQueue, ancestors: list[CSQueue], name: str, spec: SettingSpec
) -> Setting | None:
    """Describes the inherited or default value of a setting that a queue does not set. Returns None if it has none."""
    if name == "capacity":
        default = "0" if queue.parent else "100"
        return Setting(name, queue.quotas[""].capacity.text or default, "default")
    if name == "default-node-label-expression" and not queue.default_label:
        return None
    if spec.fallback == "global" and name in tree.config.sections[""]:
        return Setting(name, tree.config.sections[""][name], "inherited", full_key("", name))
    if spec.fallback == "parent":
        for ancestor in ancestors:
            # Root may use every label, whatever its own key says.
            if name in ancestor.texts and (ancestor.parent or name != LABELS):
                return Setting(name, ancestor.texts[name], "inherited", ancestor.path)
    return Setting(name, spec.default, "default") if spec.default else None


def list_grants(tree: Tree, queue: CSQueue) -> list[Grant]:
    """Returns everyone whom the ACLs of a queue or its ancestors allow to submit."""
    if not tree.cluster.enforces_acls:
        return [Grant("anyone")]
    grants = []
    for ancestor in queue.self_and_ancestors():
        tree.budget.steps.spend(4)
        for setting, acl in acls_of(ancestor).items():
            right = RIGHTS[setting]
            if acl.anyone:
                grants.append(Grant("anyone", "", ancestor.path, right))
            else:
                grants += [Grant("user", name, ancestor.path, right) for name in acl.users]
                grants += [Grant("group", name, ancestor.path, right) for name in acl.groups]
    # Each grant repeats a path, so this list could be too large even to measure as JSON.
    check_limit(len(grants) * len(queue.path), MAX_MESSAGE_BYTES, "characters in the list of who may submit to a queue")
    return grants
