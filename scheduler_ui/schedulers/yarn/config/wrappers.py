"""Finds YARN properties in the files of other tools: Ambari, Cloudera Manager, EMR, Dataproc and Docker."""

import re
from typing import NamedTuple

from scheduler_ui.schedulers.files.wrappers import Place, Value, WrappedConfig, Wrapper
from scheduler_ui.schedulers.findings import UnusableLine
from scheduler_ui.schedulers.model import FoundConfig, UnusableInput
from scheduler_ui.schedulers.size_limits import check_limit
from scheduler_ui.schedulers.yarn.config.extraction import is_whole_config, require_no_includes, write_overrides
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from scheduler_ui.schedulers.yarn.config.parsing import read_properties
from scheduler_ui.schedulers.yarn.config.recognition import ASSIGNMENT, PROPERTY_LINE, YARN_KEY, is_xml

KEY = re.compile(YARN_KEY)
MAX_CONFIGS = 100
MAX_KEY_LENGTH = 10_000
# Cloudera Manager has names of its own for site settings, and unlike Hadoop it has ACLs on by default.
CLOUDERA_CONFIG = "resourcemanager_capacity_scheduler_configuration"
CLOUDERA_DEFAULTS = {"yarn.acl.enable": "true"}
CLOUDERA_NAMES = {
    "yarn_acl_enable": "yarn.acl.enable",
    "yarn_admin_acl": "yarn.admin.acl",
    "yarn_resourcemanager_scheduler_class": "yarn.resourcemanager.scheduler.class",
}


class PropertyGroup(NamedTuple):
    """The properties that a wrapper keeps together: in one map or list, or as the text of one file."""

    place: Place
    properties: dict[str, str]
    key_lines: dict[str, int]
    file: FoundConfig | None = None


def find_in_wrapper(wrapper: Wrapper) -> list[WrappedConfig]:
    """Returns each whole config in a wrapper or, if it has none, all its scheduler properties as one fragment."""
    groups = _find_groups(wrapper)
    merged = _merge(groups)
    if CLOUDERA_CONFIG in wrapper.text:
        merged = CLOUDERA_DEFAULTS | merged
    if whole := [group for group in groups if is_whole_config(group.properties)]:
        check_limit(len(whole), MAX_CONFIGS, "configs in one file")
        # Only the first config is ever used, so the others need no site settings.
        first, *others = whole
        return [_as_config(first, merged, wrapper), *(_as_config(group, {}, wrapper) for group in others)]
    if not any(key.startswith(PREFIX) for key in merged):
        return []
    for group in groups:
        if group.file and PREFIX in group.file.text:
            require_no_includes(group.file)
    key_lines = {key: line for group in groups for key, line in group.key_lines.items()}
    fragment = PropertyGroup(groups[0].place, merged, key_lines)
    return [_as_config(fragment, merged, wrapper)._replace(is_fragment=True)]


def read_wrapper(text: str) -> dict[str, str]:
    """Returns all the YARN properties in a wrapper."""
    return _merge(_find_groups(Wrapper(text)))


def _find_groups(wrapper: Wrapper) -> list[PropertyGroup]:
    """Returns the YARN properties in a wrapper, grouped by the inner file, map or list that holds them."""
    files = []
    by_container: dict[Place, PropertyGroup] = {}
    for value in wrapper.values():
        if value.key.startswith(PREFIX) and value.is_computed:
            raise UnusableInput(f"{value.place} is computed by a template. Fill it in.")
        if value.element.kind != "scalar":
            continue
        text = value.text
        check_limit(len(value.key), MAX_KEY_LENGTH, "characters in a key")  # Every item of a list repeats its key.
        if match := KEY.fullmatch(CLOUDERA_NAMES.get(value.key, value.key)) or ASSIGNMENT.fullmatch(text):
            key = match["key"]
            group = by_container.setdefault(value.container, PropertyGroup(value.container, {}, {}))
            group.properties[key] = match.groupdict().get("value", text)
            group.key_lines[key] = value.place.line
        elif "yarn." in text and (is_xml(text) or PROPERTY_LINE.search(text)):
            files.append(_read_inner_file(value))
    return [*files, *by_container.values()]


def _read_inner_file(value: Value) -> PropertyGroup:
    """Returns the properties in a value that is the text of a whole file."""
    text = value.text
    if text.lstrip().startswith("<property"):  # Cloudera Manager's snippets have no root element.
        text = f"<configuration>{text}</configuration>"
    try:
        properties = read_properties(text)
    except UnusableLine:
        if is_xml(text) or PREFIX in text:
            raise
        properties = {}  # It is another kind of file with `yarn.` lines, such as container-executor.cfg.
    return PropertyGroup(value.place, properties, {}, FoundConfig("yarn", text, value.line_offset, {}))


def _merge(groups: list[PropertyGroup]) -> dict[str, str]:
    return {key: value for group in groups for key, value in group.properties.items()}


def _as_config(group: PropertyGroup, merged: dict[str, str], wrapper: Wrapper) -> WrappedConfig:
    """Returns a group as a config. Whatever else the `merged` properties of the wrapper set becomes its site."""
    own = {key: value for key, value in sorted(group.properties.items()) if key.startswith(PREFIX)}
    site = {key: value for key, value in merged.items() if key not in own}
    config = group.file or write_overrides(own, group.key_lines, wrapper.text)
    return WrappedConfig(group.place, config._replace(site=site))
