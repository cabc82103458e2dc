"""A config on its way to a cluster, and the test of whether it has arrived."""

import base64
import gzip
import re
from typing import Any

from msgspec import structs

from scheduler_ui.schedulers.base import Export
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yunikorn.config.configuration import NodeSortPolicy, Preemption, Section, partition_name
from scheduler_ui.schedulers.yunikorn.config.keys import flow
from scheduler_ui.schedulers.yunikorn.config.parsing import read_config
from scheduler_ui.schedulers.yunikorn.config.syntax import quantity

HEADER = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: yunikorn-configs\n"
MAX_PLAIN_BYTES = 1_000_000  # A ConfigMap holds 1 MiB, the scheduler's other settings included.
FITS_A_BLOCK = re.compile(r"[\t\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\U00010000-\U0010ffff]*")
PATCH = "kubectl patch configmap yunikorn-configs --namespace yunikorn --type merge"
# The gzipped key wins over the plain one, so it must not stay behind.
DROP_GZIPPED = f"""{PATCH} --patch '{{"binaryData": {{"queues.yaml.gz": null}}}}'"""
DROP_PLAIN = f"""{PATCH} --patch '{{"data": {{"queues.yaml": null}}}}'"""
WRAP = "kubectl create configmap yunikorn-configs --dry-run=client --output json --from-file"


def export(config: str, form: str) -> Export:
    is_large = len(config.encode()) > MAX_PLAIN_BYTES
    if form == "yaml":
        key = "queues.yaml.gz" if is_large else "queues.yaml"
        filename, text, rollout = "queues.yaml", config, f"{WRAP} {key} | {PATCH} --patch-file /dev/stdin"
        rollout = f"gzip --keep --force queues.yaml && {rollout}" if is_large else rollout
    elif form == "configmap":
        filename, text = "yunikorn-configs.yaml", HEADER + (_gzipped(config) if is_large else _plain(config))
        rollout = f"{PATCH} --patch-file {filename}"
    else:
        raise UnusableInput(f'YuniKorn has no export format "{form}". Use yaml or configmap.')
    return Export(filename, text, f"{rollout} && {DROP_PLAIN if is_large else DROP_GZIPPED}")


def _plain(config: str) -> str:
    text = config.replace("\r\n", "\n")
    if not text.strip() or not FITS_A_BLOCK.fullmatch(text):
        return f"data:\n  queues.yaml: {flow(config)}\n"
    indentation = "2" if text.lstrip("\n")[0] in " \t" else ""
    ending = "+" if text.endswith("\n\n") else "" if text.endswith("\n") else "-"
    lines = "".join(f"    {line}\n" if line else "\n" for line in text.removesuffix("\n").split("\n"))
    return f"data:\n  queues.yaml: |{indentation}{ending}\n{lines}"


def _gzipped(config: str) -> str:
    return f"binaryData:\n  queues.yaml.gz: {base64.b64encode(gzip.compress(config.encode(), mtime=0)).decode()}\n"


def same_config(one: str, other: str) -> bool:
    try:
        return one == other or _meaning(one) == _meaning(other)
    except UnusableInput:
        return False


def _meaning(text: str) -> dict[str, Any]:
    """As the scheduler normalises it. Keys beside `partitions` are left out: `/ws/v1/config` adds some."""
    config, problems = read_config(text)
    if any(problem.level == "error" and problem.partition for problem in problems):
        raise UnusableInput("The scheduler would not read it.")
    meaning = {}
    for partition in config.partitions:
        root = partition.root()
        root.parent, root.limits = True, root.limits or partition.limits
        partition.name, partition.queues, partition.limits = partition_name(partition.name), [root], []
        partition.preemption = partition.preemption or Preemption()
        partition.nodesortpolicy = partition.nodesortpolicy or NodeSortPolicy()
        partition.nodesortpolicy.type = partition.nodesortpolicy.type or "fair"
        meaning[partition.name] = _content(partition, "")
    return meaning


def _content(value: Any, key: str) -> Any:
    if isinstance(value, Section):
        fields = ((name, _content(each, name)) for name, each in structs.asdict(value).items() if name != "node")
        return {name: content for name, content in fields if content}
    if isinstance(value, list):
        return [_content(item, key) for item in value]
    if value and key in ("guaranteed", "max", "maxresources"):
        return {name: text if (amount := quantity(name, text)) is None else amount for name, text in value.items()}
    return value
