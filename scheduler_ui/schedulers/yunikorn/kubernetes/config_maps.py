"""YuniKorn's two ConfigMaps, read as its Kubernetes shim reads them."""

import base64
import gzip
import io
import re
import zlib
from datetime import datetime
from difflib import SequenceMatcher

from lightkube.resources.core_v1 import ConfigMap

from scheduler_ui.schedulers.files.secrets import redact_comments
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES
from scheduler_ui.schedulers.yunikorn.config.configuration import BUILT_IN_CONFIG
from scheduler_ui.schedulers.yunikorn.config.export import CONFIGS, DEFAULT_POLICY_GROUP, MAX_PLAIN_BYTES, compress

DEFAULTS = "yunikorn-defaults"
# Kubernetes keeps the time of a write only for fields that exist, so a removal of the key sets this annotation.
REMOVAL_MARK = "scheduler-ui/config-removed-after"
GO_FALSE = ("0", "f", "false")
# How the labels, annotations and field managers that each tool leaves begin. Those that may run Helm come before it.
OWNER_MARKS = {
    "Argo CD": ("argocd",),
    "Flux": ("kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/"),
    "Helm": ("helm", "meta.helm.sh/"),
}


class ConfigMaps:
    """yunikorn-defaults, and yunikorn-configs, whose keys override it. Either may be absent."""

    def __init__(self, defaults: ConfigMap | None, configs: ConfigMap | None) -> None:
        self.defaults = defaults
        self.configs = configs
        self._default_settings = _flatten(defaults)
        self._own_settings = _flatten(configs)
        settings = self._default_settings | self._own_settings
        self.key = settings.get("service.policyGroup", DEFAULT_POLICY_GROUP) + ".yaml"
        self.text = settings.get(self.key) or BUILT_IN_CONFIG
        self.is_reloaded = settings.get("service.enableConfigHotRefresh", "").lower() not in GO_FALSE

    def holds(self, config: str) -> bool:
        """Checks whether this is the config's text."""
        return _is_stored_as(self.text, config)

    def falls_back_to(self, config: str) -> bool:
        """Checks whether this would be the config's text if yunikorn-configs had none."""
        return _is_stored_as(self._default_settings.get(self.key) or BUILT_IN_CONFIG, config)

    def restore_comments(self, config: str) -> str:
        """Returns a stored config with its redacted comments as they are written here."""
        redacted = redact_comments(self.text)
        if redacted == self.text:
            return config
        originals = _split_at_comments(self.text)
        known = _split_at_comments(redacted)
        parts = _split_at_comments(config)
        original_of = dict(zip(known, originals, strict=True))
        matches = SequenceMatcher(None, known, parts).get_matching_blocks()
        parts = [original_of.get(part, part) for part in parts]
        for old, new, size in matches:  # Only their places tell apart comments that are redacted alike.
            parts[new : new + size] = originals[old : old + size]
        restored = "".join(parts)
        # A secret can depend on the line above for being recognised. Without that line, we would store it.
        return restored if redact_comments(restored) == config else config

    @property
    def are_absent(self) -> bool:
        return self.defaults is None and self.configs is None

    @property
    def resource_version(self) -> str | None:
        return self.configs.metadata.resourceVersion if self.configs and self.configs.metadata else None

    @property
    def binary_keys(self) -> list[str]:
        """The keys in the `binaryData` of yunikorn-configs that stand for the config."""
        binary_data = self.configs.binaryData if self.configs else None
        return [key for key in binary_data or {} if key.rpartition(".")[0] == self.key]

    @property
    def written_at(self) -> datetime | None:
        """When the config in yunikorn-configs was last written or removed, by the clock of Kubernetes."""
        metadata = self.configs.metadata if self.configs else None
        entries = metadata.managedFields if metadata else None
        fields = re.compile(f"f:({re.escape(self.key)}|{REMOVAL_MARK})")
        times = [entry.time for entry in entries or [] if entry.time and fields.search(str(entry.fieldsV1))]
        return max(times, default=None)

    def entries_for(self, text: str | None) -> tuple[dict[str, str], dict[str, str]]:
        """Returns the `data` and `binaryData` that hold a text. It is gzipped if it is large, or the last one was."""
        if text is None:
            return {}, {}
        if self.binary_keys or len(text.encode()) > MAX_PLAIN_BYTES:
            return {}, {f"{self.key}.gz": compress(text)}
        return {self.key: text}, {}

    def describe_owner(self) -> str:
        """Returns a warning if another tool manages the config, or else ""."""
        advice = "To keep one source, export the draft and put it where that tool reads it."
        if owner := _find_owner(self.configs):
            risk = f"{owner} manages the ConfigMap {CONFIGS}, and may undo a change that is applied here."
            if owner == "Helm":
                risk += " After such a change, Helm 4 fails to upgrade until it is given --force-conflicts."
            return f"{risk} {advice}"
        owner = _find_owner(self.defaults)
        if not owner or self.key not in self._default_settings:
            return ""
        if self.key in self._own_settings:
            return (
                f"{owner} sets the queues in {DEFAULTS}, but {CONFIGS} overrides them, so its changes have no effect. "
                f"To hand them back, give {owner} this config, then remove the key {self.key} from {CONFIGS}."
            )
        return (
            f"{owner} sets the queues in {DEFAULTS}. A change that is applied here goes to {CONFIGS}, "
            f"which then overrides all queues that {owner} sets, now or later. {advice}"
        )


def _is_stored_as(text: str, config: str) -> bool:
    """Checks whether a ConfigMap's text is this config. We store a text without the secrets in its comments."""
    return config in (text, redact_comments(text))


def _split_at_comments(text: str) -> list[str]:
    """Returns a text in parts, four for each line: what precedes its first `#`, the `#`, the rest, and a line break."""
    return [part for line in text.split("\n") for part in (*line.partition("#"), "\n")][:-1]


def _flatten(config_map: ConfigMap | None) -> dict[str, str]:
    """Returns a ConfigMap's settings. A binary key loses its last suffix, and wins over the plain key of that name."""
    if config_map is None:
        return {}
    settings = dict(config_map.data or {})
    for key, value in (config_map.binaryData or {}).items():
        name, _, suffix = key.rpartition(".")
        if suffix.lower() != "gz":
            settings[name] = ""
        elif (text := _decompress(value)) is not None:
            settings[name] = text
    return settings


def _decompress(value: str) -> str | None:
    try:
        with gzip.open(io.BytesIO(base64.b64decode(value))) as file:
            return file.read(MAX_CONFIG_BYTES).decode(errors="replace")
    except (OSError, EOFError, zlib.error):
        return None


def _find_owner(config_map: ConfigMap | None) -> str:
    """Returns the name of the tool that manages a ConfigMap, or ""."""
    if config_map is None or config_map.metadata is None:
        return ""
    metadata = config_map.metadata
    labels = metadata.labels or {}
    managers = [entry.manager or "" for entry in metadata.managedFields or []]
    marks = [*labels, *(metadata.annotations or {}), *managers]
    for tool, prefixes in OWNER_MARKS.items():
        if any(mark.startswith(prefixes) for mark in marks):
            return tool
    return labels.get("app.kubernetes.io/managed-by", "")
