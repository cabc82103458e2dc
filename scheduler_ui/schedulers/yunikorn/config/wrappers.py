"""Finds a queues.yaml in the files of other tools: ConfigMaps, Helm values and whatever holds those."""

import base64
import gzip
import io
import re
import zlib
from typing import NamedTuple

from scheduler_ui.schedulers.files.wrappers import Place, Value, WrappedConfig, Wrapper
from scheduler_ui.schedulers.files.yaml_elements import Element
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, Finding, FoundConfig, UnusableInput
from scheduler_ui.schedulers.yunikorn.config.configuration import BUILT_IN_CONFIG
from scheduler_ui.schedulers.yunikorn.config.recognition import PARTITIONS, is_own_file

MAX_LAYERS = 3  # For example, a ConfigMap's text in Helm values in an Argo CD application.
MAX_WARNINGS = 10
CONFIG_MAP_NAMES = ("yunikorn-configs", "yunikorn-defaults")
HELM_VALUE = "yunikornDefaults"  # The chart copies this map into the ConfigMap yunikorn-defaults.
LIKE_HELM_VALUE = re.compile("yunikorn_?defaults?", re.IGNORECASE)
REMOVED_HELM_VALUE = "configuration"  # See YUNIKORN-3253.


class SettingsMap(NamedTuple):
    """A map that seems meant for YuniKorn's settings: a ConfigMap's data, or its counterpart in Helm values."""

    name: Value  # The ConfigMap's name, or the Helm value itself.
    is_config_map: bool

    @property
    def is_read(self) -> bool:
        return self.name.text in CONFIG_MAP_NAMES if self.is_config_map else self.name.key == HELM_VALUE


class Search:
    """What a walk through a wrapper has found."""

    def __init__(self, wrapper: Wrapper) -> None:
        self.configs: list[Value] = []
        self.settings_maps: dict[Place, SettingsMap] = {}
        self.policy_group = "queues"
        self._walk(wrapper, layer=1)

    def _walk(self, wrapper: Wrapper, layer: int) -> None:
        """Notes the values of a wrapper, and of the wrappers inside it."""
        for value in wrapper.values():
            text = value.text
            is_setting = value.container in self.settings_maps and self.settings_maps[value.container].is_read
            if value.element.kind == "map":
                self._note_map(value, wrapper)
            if is_setting and value.element.children and value.key.startswith(("queue", "partitions")):
                raise UnusableInput(f"{value.place} is not text. Write the config in a block, as `queues.yaml: |`.")
            if not text:
                continue
            if is_setting and value.key == "service.policyGroup":
                self.policy_group = text
            elif value.key == "queues.yaml.gz" or (is_setting and value.key.endswith((".yaml", ".yaml.gz"))):
                self.configs.append(value)
            elif layer < MAX_LAYERS and _is_inner_wrapper(value):
                self._walk(wrapper.parse_inner(value), layer + 1)
            elif PARTITIONS.search(text) or (value.key == "queues.yaml" and is_own_file(text)):
                self.configs.append(value)

    def _note_map(self, value: Value, wrapper: Wrapper) -> None:
        if LIKE_HELM_VALUE.fullmatch(value.key):
            self.settings_maps[value.place] = SettingsMap(value, is_config_map=False)
        fields = _read_fields(value.element)
        if "kind" not in fields or fields["kind"].text != "ConfigMap" or "metadata" not in fields:
            return
        name = _read_fields(fields["metadata"]).get("name")
        if name and name.text and "{" not in name.text:  # A name that a template fills in may turn out right.
            config_map = SettingsMap(Value("name", name, wrapper.place_of("name", name), value.place), True)
            self.settings_maps[value.place] = config_map  # It may have no data at all.
            for key in fields.keys() & {"data", "binaryData"}:
                self.settings_maps[wrapper.place_of(key, fields[key])] = config_map

    def overrides_defaults(self, config: Value) -> bool:
        """Returns whether a config is in the ConfigMap that YuniKorn prefers to its defaults."""
        settings = self.settings_maps.get(config.container)
        return settings is not None and settings.name.text == CONFIG_MAP_NAMES[0]

    def warn_if_unread(self, config: Value) -> Finding | None:
        """Returns a warning if a config is in a place where YuniKorn never looks."""
        settings = self.settings_maps.get(config.container)
        wanted_key = f"{self.policy_group}.yaml"
        place = config.place
        if settings is None:
            if config.key == REMOVED_HELM_VALUE:
                cause = f"has dropped the value {REMOVED_HELM_VALUE}, and ignores it"
            elif any(each.is_read and not each.is_config_map for each in self.settings_maps.values()):
                cause = "does not read a config here"
            else:
                return None
            message = f"YuniKorn's Helm chart {cause}. Put the config in {HELM_VALUE}, under the key {wanted_key}."
        elif not settings.is_read:
            place = settings.name.place
            if settings.is_config_map:
                names = " and ".join(CONFIG_MAP_NAMES)
                message = f"YuniKorn reads only the ConfigMaps {names}, and not {settings.name.text[:80]}. Rename it."
            else:
                message = f"YuniKorn's Helm chart reads {HELM_VALUE}, and not {settings.name.key[:80]}. Rename it."
        elif config.key.removesuffix(".gz") != wanted_key:
            message = (
                f"YuniKorn reads only the key {wanted_key[:80]}, which is its service.policyGroup plus .yaml, "
                f"and not {config.key[:80]}. Rename it."
            )
        else:
            return None
        return Finding("warning", message, key=place.key[:80], line=place.line, code="unread-config")


def find_in_wrapper(wrapper: Wrapper) -> list[WrappedConfig]:
    """Returns each queues.yaml in a wrapper, plain or gzipped. One that YuniKorn never reads gives way to any other.

    YuniKorn's settings need not include queues. For those, the result is an empty fragment.
    """
    search = Search(wrapper)
    if not search.configs:
        no_queues = FoundConfig("yunikorn", "", None, {}, stock=BUILT_IN_CONFIG)
        places = [place for place, settings in search.settings_maps.items() if settings.is_read]
        return [WrappedConfig(place, no_queues, is_fragment=True) for place in places[:1]]
    warnings = []
    read_values = []
    for value in search.configs:
        if warning := search.warn_if_unread(value):
            warnings.append(warning)
        else:
            read_values.append(value)
    configs = []
    unzipped_size = 0
    overriding = list(filter(search.overrides_defaults, read_values))
    for value in overriding or read_values or search.configs:
        if value.key.endswith(".gz"):
            found = FoundConfig("yunikorn", _unzip(value), None, {})
            unzipped_size += len(found.text)
            if unzipped_size > MAX_CONFIG_BYTES:
                raise UnusableInput(f"{value.place} unpacks to more than {MAX_CONFIG_BYTES >> 20} MiB.")
        else:
            found = FoundConfig("yunikorn", value.text, value.line_offset, {})
        configs.append(WrappedConfig(value.place, found._replace(warnings=tuple(warnings[:MAX_WARNINGS]))))
    return configs


def _is_inner_wrapper(value: Value) -> bool:
    return value.line_offset is not None and "queues.yaml: " in value.text and not is_own_file(value.text)


def _read_fields(element: Element) -> dict[str, Element]:
    return {key.text: value for key, value in element.pairs()}


def _unzip(value: Value) -> str:
    """Returns the text of a gzipped value in base64. It stops just past the limit on a config's size."""
    try:
        with gzip.open(io.BytesIO(base64.b64decode(value.text)), "rt", encoding="utf-8-sig", newline="") as file:
            return file.read(MAX_CONFIG_BYTES + 1)
    except (ValueError, OSError, EOFError, zlib.error):
        raise UnusableInput(f"{value.place} is not gzipped UTF-8 text in base64.") from None
