"""Maps a setting's dotted name, such as `resources.max`, to keys in queues.yaml, and parses what people type for it."""

import re
from typing import Any

from scheduler_ui.schedulers.files.yaml_elements import parse_documents
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yunikorn.config.plain_data import Data, to_data, to_flow_yaml

RESOURCE_MAPS = ("guaranteed", "max", "resourceweights")
FREE_MAPS = (*RESOURCE_MAPS, "properties")  # Their keys are free text, which may hold dots.
SECTIONS = ("resources", "childtemplate", "properties", "preemption", "nodesortpolicy", "usergroupresolver")
LISTS = ("limits", "placementrules")
TREE_KEYS = ("name", "queues")  # These shape the tree, and are not settings.


def split_setting(setting: str) -> list[str]:
    """Returns the keys that lead to a setting. `properties.preemption.delay` has two."""
    first, dot, rest = setting.partition(".")
    if not dot:
        return [first]
    if first in SECTIONS and first not in FREE_MAPS:
        return [first, *split_setting(rest)]
    return [first, rest]


def flatten_settings(section: Data, prefix: str = "") -> dict[str, str]:
    """Returns the settings of a queue or a partition by their dotted names, with maps and lists as one-line YAML."""
    settings: dict[str, str] = {}
    for key, value in section.items():
        if isinstance(value, dict) and key in SECTIONS and not prefix.endswith("properties."):
            settings |= flatten_settings(value, f"{prefix}{key}.")
        elif value and (prefix or key not in TREE_KEYS):
            settings[prefix + key] = value if isinstance(value, str) else to_flow_yaml(value)
    return settings


def parse_value(keys: list[str], text: str) -> Any:
    """Returns the text that a person typed for a setting as plain data: a string, a map or a list."""
    is_in_free_map = len(keys) > 1 and keys[-2] in FREE_MAPS
    key = "" if is_in_free_map else keys[-1]
    if key not in SECTIONS + FREE_MAPS + LISTS:
        return text if key.endswith("acl") else text.strip()  # An ACL's spaces are part of it.
    setting = ".".join(keys)
    yaml = _resource_map_to_yaml(text) if key in RESOURCE_MAPS else text.strip()
    try:
        value = next(map(to_data, parse_documents(yaml)), None)
    except UnusableInput as error:
        raise UnusableInput(f"{setting}: {error}") from None
    if key in LISTS:
        if not isinstance(value, list):
            raise UnusableInput(f'{setting} must be a list such as [{{...}}, {{...}}], not "{text}".')
    elif not isinstance(value, dict) or (key in RESOURCE_MAPS and not all(value.values())):
        raise UnusableInput(f'{setting} must be a map such as {{memory: 10Gi, vcore: 4}}, not "{text}".')
    return value


def _resource_map_to_yaml(text: str) -> str:
    """Turns the ways that people type quantities, such as `memory=10Gi` on several lines, into a YAML map."""
    inner = text.strip().removeprefix("{").removesuffix("}")
    inner = re.sub(r"=|:(?=[0-9])", ": ", inner)
    lines = [line.strip(" ,") for line in inner.splitlines()]
    return "{" + ", ".join(filter(None, lines)) + "}"
