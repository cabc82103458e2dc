"""Finds a queues.yaml in the files of other tools: ConfigMaps, Helm values and whatever holds those."""

import base64
import gzip
import io
import zlib
from collections.abc import Iterator

from scheduler_ui.schedulers.files.wrappers import Value, WrappedConfig, Wrapper
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, FoundConfig, UnusableInput
from scheduler_ui.schedulers.yunikorn.config.recognition import PARTITIONS, is_own_file

MAX_LAYERS = 3  # For example, a ConfigMap's text in Helm values in an Argo CD application.


def find_in_wrapper(wrapper: Wrapper) -> list[WrappedConfig]:
    """Returns each queues.yaml in a wrapper, plain or gzipped."""
    configs = []
    unzipped_size = 0
    for value in _find_values(wrapper, layer=1):
        if value.key == "queues.yaml.gz":
            found = FoundConfig("yunikorn", _unzip(value), None, {})
            unzipped_size += len(found.text)
            if unzipped_size > MAX_CONFIG_BYTES:
                raise UnusableInput(f"{value.place} unpacks to more than {MAX_CONFIG_BYTES >> 20} MiB.")
        else:
            found = FoundConfig("yunikorn", value.text, value.line_offset, {})
        configs.append(WrappedConfig(value.place, found))
    return configs


def _find_values(wrapper: Wrapper, layer: int) -> Iterator[Value]:
    """Yields the values that hold a config, also from wrappers inside this one."""
    for value in wrapper.values():
        text = value.text
        if not text:
            continue
        if value.key == "queues.yaml.gz":
            yield value
        elif value.line_offset is not None and layer < MAX_LAYERS and "queues.yaml: " in text and not is_own_file(text):
            yield from _find_values(wrapper.parse_inner(value), layer + 1)
        elif PARTITIONS.search(text) or (value.key == "queues.yaml" and is_own_file(text)):
            yield value


def _unzip(value: Value) -> str:
    """Returns the text of a gzipped value in base64. It stops just past the limit on a config's size."""
    try:
        with gzip.open(io.BytesIO(base64.b64decode(value.text)), "rt", encoding="utf-8-sig", newline="") as file:
            return file.read(MAX_CONFIG_BYTES + 1)
    except (ValueError, OSError, EOFError, zlib.error):
        raise UnusableInput(f"{value.place} is not gzipped UTF-8 text in base64.") from None
