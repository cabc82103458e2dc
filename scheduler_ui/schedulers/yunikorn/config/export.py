"""Writes a config as a file for a cluster, and compares two configs."""

import base64
import gzip
import re
from typing import Any

from msgspec import structs

from scheduler_ui.schedulers.base import Export
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yunikorn.config.configuration import NodeSortPolicy, Preemption, Section, partition_name
from scheduler_ui.schedulers.yunikorn.config.parsing import read_config
from scheduler_ui.schedulers.yunikorn.config.plain_data import to_flow_yaml
from scheduler_ui.schedulers.yunikorn.config.syntax import parse_quantity

HEADER = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: yunikorn-configs\n"
MAX_PLAIN_BYTES = 1_000_000  # A ConfigMap holds 1 MiB, the scheduler's other settings included.
FITS_A_YAML_BLOCK = re.compile(r"[\t\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\U00010000-\U0010ffff]*")
PATCH = "kubectl patch configmap yunikorn-configs --namespace yunikorn --type merge"
# The scheduler prefers the gzipped key to the plain one, so a rollout removes whichever it does not write.
DROP_GZIPPED = f"""{PATCH} --patch '{{"binaryData": {{"queues.yaml.gz": null}}}}'"""
DROP_PLAIN = f"""{PATCH} --patch '{{"data": {{"queues.yaml": null}}}}'"""
CREATE_PATCH = "kubectl create configmap yunikorn-configs --dry-run=client --output json --from-file"


def export(config: str, form: str) -> Export:
    """Returns the config as `yaml` or as a `configmap`. One that is too large for a ConfigMap is rolled out gzipped."""
    is_large = len(config.encode()) > MAX_PLAIN_BYTES
    drop_other_key = DROP_PLAIN if is_large else DROP_GZIPPED
    if form == "yaml":
        key = "queues.yaml.gz" if is_large else "queues.yaml"
        rollout = f"{CREATE_PATCH} {key} | {PATCH} --patch-file /dev/stdin && {drop_other_key}"
        if is_large:
            rollout = f"gzip --keep --force queues.yaml && {rollout}"
        return Export("queues.yaml", config, rollout)
    if form == "configmap":
        filename = "yunikorn-configs.yaml"
        data = _write_binary_data(config) if is_large else _write_data(config)
        return Export(filename, HEADER + data, f"{PATCH} --patch-file {filename} && {drop_other_key}")
    raise UnusableInput(f'YuniKorn has no export format "{form}". Use yaml or configmap.')


def _write_data(config: str) -> str:
    """Returns a ConfigMap's `data` section, with the config as a `|` block if a block can hold its characters."""
    text = config.replace("\r\n", "\n")
    if not text.strip() or not FITS_A_YAML_BLOCK.fullmatch(text):
        return f"data:\n  queues.yaml: {to_flow_yaml(config)}\n"
    block_header = "|"
    if text.lstrip("\n")[0] in " \t":
        block_header += "2"  # The first line's own indentation is not the block's.
    if text.endswith("\n\n"):
        block_header += "+"  # Keep the blank lines at the end.
    elif not text.endswith("\n"):
        block_header += "-"  # Add no line break at the end.
    lines = "".join(f"    {line}\n" if line else "\n" for line in text.removesuffix("\n").split("\n"))
    return f"data:\n  queues.yaml: {block_header}\n{lines}"


def _write_binary_data(config: str) -> str:
    """Returns a ConfigMap's `binaryData` section, with the config gzipped."""
    gzipped = gzip.compress(config.encode(), mtime=0)
    return f"binaryData:\n  queues.yaml.gz: {base64.b64encode(gzipped).decode()}\n"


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
        root.parent = True
        root.limits = root.limits or partition.limits
        partition.name = partition_name(partition.name)
        partition.queues = [root]
        partition.limits = []
        partition.preemption = partition.preemption or Preemption()
        partition.nodesortpolicy = partition.nodesortpolicy or NodeSortPolicy()
        partition.nodesortpolicy.type = partition.nodesortpolicy.type or "fair"
        partitions[partition.name] = _to_comparable(partition, "")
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
