"""Says where to change a queue's setting. An auto-created queue takes its settings from its parent's template."""

from scheduler_ui.schedulers.yarn.config.keys import TEMPLATE_PREFIXES


def locate_setting(creation_method: str, is_leaf: bool, name: str) -> str:
    """Returns `name` for a static queue, and for any other the setting of its parent that stands for it."""
    if creation_method == "static":
        return name
    if creation_method == "dynamicLegacy":
        return TEMPLATE_PREFIXES["legacy"] + name
    return TEMPLATE_PREFIXES["leaf" if is_leaf else "parent"] + name
