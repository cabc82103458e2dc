"""How a property's key names a queue and a setting."""

import re

from scheduler_ui.schedulers.model import TemplateKind
from scheduler_ui.schedulers.yarn.config.java import trim

PREFIX = "yarn.scheduler.capacity."
LABELS = "accessible-node-labels"
FLEXIBLE = "auto-queue-creation-v2."
MANAGED = "auto-create-child-queue."
APP_NAME_MAPPINGS = "yarn.scheduler.queue-placement-rules.app-name"
TEMPLATE_PREFIXES: dict[TemplateKind, str] = {
    "common": FLEXIBLE + "template.",
    "leaf": FLEXIBLE + "leaf-template.",
    "parent": FLEXIBLE + "parent-template.",
    "legacy": "leaf-queue-template.",
}
# Settings that hold a dot themselves begin with one of these.
DOTTED_SETTING = re.compile(
    rf"\.(?:{LABELS}|auto-queue-creation-v2|auto-create-child-queue|leaf-queue-template|user-settings|ordering-policy"
    r"|intra-queue-preemption|multi-node-sorting)\."
)
NOT_IN_A_NAME = re.compile(r"[\s;.]")  # The scheduler takes these, but they mean a slip in a list of queues.

Sections = dict[str, dict[str, str]]  # Values by queue and setting. The queue "" holds the global ones.


def full_key(queue: str, setting: str) -> str:
    if queue:
        return f"{PREFIX}{queue}.{setting}"
    return setting if setting.startswith("yarn.") else PREFIX + setting


def split_key(key: str) -> tuple[str, str]:
    """The queue and the setting of a key that starts with `yarn.`."""
    name = key.removeprefix(PREFIX)
    if not name.startswith("root."):
        return "", name
    if dotted := DOTTED_SETTING.search(name):
        return name[: dotted.start()], name[dotted.start() + 1 :]
    queue, _, setting = name.rpartition(".")
    return queue, setting


def sections_of(properties: dict[str, str]) -> Sections:
    sections: Sections = {"": {}}
    by_stem: Sections = {}  # Most keys differ from an earlier one in their last part only, which saves the search.
    for key, value in properties.items():
        stem, _, setting = key.rpartition(".")
        if stem in by_stem:
            by_stem[stem][setting] = value
        elif key.startswith("yarn."):
            queue, setting = split_key(key)
            sections.setdefault(queue, {})[setting] = value
            if "." not in setting:
                by_stem[stem] = sections[queue]
    return sections


def labelled(label: str, setting: str) -> str:
    return f"{LABELS}.{label}.{setting}" if label else setting


def split_label(setting: str) -> tuple[str, str]:
    """The reverse of `labelled`."""
    if not setting.startswith(LABELS + "."):
        return "", setting
    label, _, rest = setting.removeprefix(LABELS + ".").partition(".")
    return label, rest


def split_template(setting: str) -> tuple[TemplateKind | None, str]:
    for kind, prefix in TEMPLATE_PREFIXES.items():
        if setting.startswith(prefix):
            return kind, setting.removeprefix(prefix)
    return None, setting


def queue_names(listed: str) -> list[str]:
    return [trim(name) for name in listed.split(",") if name]
