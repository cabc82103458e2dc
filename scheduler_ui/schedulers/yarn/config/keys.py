"""Converts between a property's key and the queue and setting that it names.

In `yarn.scheduler.capacity.root.etl.capacity`, the queue is `root.etl` and the setting is `capacity`. A global setting
has the queue "".
"""

import re

from scheduler_ui.schedulers.model import TemplateKind
from scheduler_ui.schedulers.yarn.config.java import trim

PREFIX = "yarn.scheduler.capacity."
LABELS = "accessible-node-labels"
FLEXIBLE = "auto-queue-creation-v2."  # Starts the settings of flexible auto-creation.
MANAGED = "auto-create-child-queue."  # Starts those of legacy auto-creation, under a "managed parent".
APP_NAME_MAPPINGS = "yarn.scheduler.queue-placement-rules.app-name"
TEMPLATE_PREFIXES: dict[TemplateKind, str] = {
    "common": FLEXIBLE + "template.",
    "leaf": FLEXIBLE + "leaf-template.",
    "parent": FLEXIBLE + "parent-template.",
    "legacy": "leaf-queue-template.",
}
# Every queue setting that has a dot in its name begins with one of these.
DOTTED_SETTING = re.compile(
    rf"\.(?:{LABELS}|auto-queue-creation-v2|auto-create-child-queue|leaf-queue-template|user-settings|ordering-policy"
    r"|intra-queue-preemption|multi-node-sorting)\."
)
# The scheduler accepts these in a queue's name, but they are almost always a typo for a comma.
MISTAKEN_SEPARATOR = re.compile(r"[\s;.]")

Sections = dict[str, dict[str, str]]  # Values by queue and then by setting.


def full_key(queue: str, setting: str) -> str:
    """Returns the property key for a queue's setting, or for a global setting if `queue` is ""."""
    if queue:
        return f"{PREFIX}{queue}.{setting}"
    if setting.startswith("${"):  # A property that is not YARN's.
        return setting.removeprefix("${").removesuffix("}")
    return setting if setting.startswith("yarn.") else PREFIX + setting


def split_key(key: str) -> tuple[str, str]:
    """Returns the queue and the setting of a key that starts with `yarn.`."""
    name = key.removeprefix(PREFIX)
    if not name.startswith("root."):
        return "", name
    if dotted := DOTTED_SETTING.search(name):
        return name[: dotted.start()], name[dotted.start() + 1 :]
    queue, _, setting = name.rpartition(".")
    return queue, setting


def guess_intended_key(key: str) -> str:
    """Returns the key that was likely meant by one whose `yarn.scheduler.capacity.` is misspelt or missing."""
    _, has_root, below_root = f".{key}".partition(".root.")
    if has_root:
        return f"{PREFIX}root.{below_root}"
    return PREFIX + key.rpartition(".")[2]


def group_by_queue(properties: dict[str, str]) -> Sections:
    """Groups the `yarn.` properties into one section for each queue, and one for the global settings."""
    sections: Sections = {"": {}}
    # Most keys differ from an earlier key only after the last dot, so they can skip the slower `split_key`.
    sections_by_stem: Sections = {}
    for key, value in properties.items():
        stem, _, setting = key.rpartition(".")
        if stem in sections_by_stem:
            sections_by_stem[stem][setting] = value
        elif key.startswith("yarn."):
            queue, setting = split_key(key)
            sections.setdefault(queue, {})[setting] = value
            if "." not in setting:
                sections_by_stem[stem] = sections[queue]
    return sections


def setting_for_label(label: str, setting: str) -> str:
    """Returns a setting's name on a node label, such as `accessible-node-labels.gpu.capacity`."""
    return f"{LABELS}.{label}.{setting}" if label else setting


def split_label(setting: str) -> tuple[str, str]:
    """Returns the node label in a setting's name, or "" if there is none, and the rest of the name."""
    if not setting.startswith(LABELS + "."):
        return "", setting
    label, _, rest = setting.removeprefix(LABELS + ".").partition(".")
    return label, rest


def split_template(setting: str) -> tuple[TemplateKind | None, str]:
    """Returns the kind of template that a setting belongs to, or None, and its name within the template."""
    for kind, prefix in TEMPLATE_PREFIXES.items():
        if setting.startswith(prefix):
            return kind, setting.removeprefix(prefix)
    return None, setting


def queue_names(text: str) -> list[str]:
    """Returns the names in the value of a `queues` setting."""
    return [trim(name) for name in text.split(",") if name]


def parent_path(path: str) -> str:
    """Returns the path of a queue's parent, or "" for root."""
    return path.rpartition(".")[0]
