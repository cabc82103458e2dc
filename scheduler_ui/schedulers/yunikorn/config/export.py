"""Writes a config as a file for a cluster, and compares two configs."""

import base64
import gzip
import json
import re
import shlex
from collections.abc import Mapping
from typing import Any

from msgspec import structs

from scheduler_ui.schedulers.base import CONFIG_KEY, NAMESPACE, Export
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.writer import DEFAULT_NAMESPACE
from scheduler_ui.schedulers.yunikorn.config.configuration import NodeSortPolicy, Preemption, Section, partition_name
from scheduler_ui.schedulers.yunikorn.config.parsing import read_config
from scheduler_ui.schedulers.yunikorn.config.plain_data import to_flow_yaml
from scheduler_ui.schedulers.yunikorn.config.syntax import parse_quantity

CONFIGS = "yunikorn-configs"
DEFAULT_POLICY_GROUP = "queues"
FIELD_MANAGER = "scheduler-ui"
HEADER = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {CONFIGS}\n"
MAX_PLAIN_BYTES = 1_000_000  # A ConfigMap holds 1 MiB, the scheduler's other settings included.
FITS_A_YAML_BLOCK = re.compile(r"[\t\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\U00010000-\U0010ffff]*")
# A server-side apply creates the ConfigMap if it is absent. Under a manager of our own, it leaves other keys alone.
APPLY = f"apply --server-side --force-conflicts --field-manager {FIELD_MANAGER} --filename"
WRAP = f"kubectl create configmap {CONFIGS} --dry-run=client --output json --from-file"


def export(config: str, form: str, site: Mapping[str, str] = {}) -> Export:
    """Returns the config as `yaml` or as a `configmap`. One that is too large for a ConfigMap is rolled out gzipped."""
    kubectl = f"kubectl --namespace {shlex.quote(site.get(NAMESPACE) or DEFAULT_NAMESPACE)}"
    key = site.get(CONFIG_KEY) or f"{DEFAULT_POLICY_GROUP}.yaml"
    is_large = len(config.encode()) > MAX_PLAIN_BYTES
    # The scheduler prefers the gzipped key to the plain one, so a rollout removes whichever it does not write.
    other_key = {"data": {key: None}} if is_large else {"binaryData": {f"{key}.gz": None}}
    drop_other_key = f"{kubectl} patch configmap {CONFIGS} --type merge --patch {shlex.quote(json.dumps(other_key))}"
    if form == "yaml":
        source = f"{key}.gz=queues.yaml.gz" if is_large else f"{key}=queues.yaml"
        rollout = f"{WRAP} {shlex.quote(source)} |\n  {kubectl} {APPLY} - &&\n{drop_other_key}"
        if is_large:
            rollout = f"gzip --keep --force queues.yaml &&\n{rollout}"
        return Export("queues.yaml", config, rollout)
    if form == "configmap":
        filename = f"{CONFIGS}.yaml"
        data = f"binaryData:\n  {key}.gz: {compress(config)}\n" if is_large else _write_data(key, config)
        return Export(filename, HEADER + data, f"{kubectl} {APPLY} {filename} &&\n{drop_other_key}")
    raise UnusableInput(f'YuniKorn has no export format "{form}". Use yaml or configmap.')


def _write_data(key: str, config: str) -> str:
    """Returns a ConfigMap's `data` section, with the config as a `|` block if a block can hold its characters."""
    text = config.replace("\r\n", "\n")
    if not text.strip() or not FITS_A_YAML_BLOCK.fullmatch(text):
        return f"data:\n  {key}: {to_flow_yaml(config)}\n"
    block_header = "|"
    if text.lstrip("\n")[0] in " \t":
        block_header += "2"  # The first line's own indentation is not the block's.
    if text.endswith("\n\n"):
        block_header += "+"  # Keep the blank lines at the end.
    elif not text.endswith("\n"):
        block_header += "-"  # Add no line break at the end.
    lines = "".join(f"    {line}\n" if line else "\n" for line in text.removesuffix("\n").split("\n"))
    return f"data:\n  {key}: {block_header}\n{lines}"


def compress(config: str) -> str:
    """Returns the config gzipped and in base64, for a ConfigMap's `binaryData`."""
    gzipped = gzip.compress(config.encode(), mtime=0)
    return base64.b64encode(gzipped).decode()


def same_config(one: str, other: str) -> bool:
    """Checks whether the scheduler reads two configs alike, whatever their layout."""
    try:
        return one == other or _normalize(one) == _normalize(other)
    except UnusableInput:
        return False


def _normalize(text: str) -> dict[str, Any]:
    """Returns each partition as plain data, with the defaults that the scheduler fills in.

    Keys beside `partitions` are left out, because `/ws/v1/config` adds some.
    """
    config, problems = read_config(text)
    if any(problem.level == "error" and problem.partition for problem in problems):
        raise UnusableInput("The scheduler would not read it.")
    partitions = {}
    for partition in config.partitions:
        root = partition.root()
        sort_policy = partition.nodesortpolicy or NodeSortPolicy()
        filled_in = structs.replace(
            partition,
            name=partition_name(partition.name),
            queues=[structs.replace(root, parent=True, limits=root.limits or partition.limits)],
            limits=[],
            preemption=partition.preemption or Preemption(),
            nodesortpolicy=structs.replace(sort_policy, type=sort_policy.type or "fair"),
        )
        partitions[filled_in.name] = _to_comparable(filled_in, "")
    return partitions


def _to_comparable(value: Any, key: str) -> Any:
    """Returns the value of a `key` as plain data, without empty settings, and with quantities as numbers."""
    if isinstance(value, Section):
        fields = structs.asdict(value)
        del fields["element"]
        converted = {name: _to_comparable(field, name) for name, field in fields.items()}
        return {name: field for name, field in converted.items() if field}
    if isinstance(value, list):
        return [_to_comparable(item, key) for item in value]
    if value and key in ("guaranteed", "max", "maxresources"):
        amounts = {name: parse_quantity(name, text) for name, text in value.items()}
        return {name: value[name] if amount is None else amount for name, amount in amounts.items()}
    return value
