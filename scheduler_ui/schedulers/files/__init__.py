"""Configs as people keep them: bare, or inside the JSON, YAML or environment file of some other tool.

`find_config` is the way in. `tree` parses YAML and JSON, and `wrappers` searches the result. `sizes` reads a cluster's
size, and `includes` follows `xi:include` for the command line.
"""

import codecs
import re
from typing import NamedTuple

from scheduler_ui.schedulers.files.sizes import parse_resources
from scheduler_ui.schedulers.files.wrappers import ASSIGNMENT, PARTITIONS, PREFIX, PROPERTY_LINE, Contents, Embedded
from scheduler_ui.schedulers.files.yaml_elements import BadYaml
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, UnusableInput

__all__ = ["FoundConfig", "decode", "find_config", "parse_resources", "read_site"]

Part = tuple[Embedded, dict[str, str]]

ROOT_QUEUES = PREFIX + "root.queues"
ROOT_CREATES = (PREFIX + "root.auto-queue-creation-v2.enabled", PREFIX + "root.auto-create-child-queue.enabled")
NO_CONFIG = (
    "This file holds no scheduler config: no yarn.scheduler.capacity.* property, and no queues.yaml with `partitions`."
)


class FoundConfig(NamedTuple):
    scheduler: str
    text: str  # The bare config.
    lines: int | dict[int, int] | None  # From a line of `text` to the file's: an offset, a table, or no way.
    site: dict[str, str]  # The yarn-site.xml settings that the same file holds.

    def file_line(self, line: int | None) -> int | None:
        if line is None or self.lines is None:
            return None
        return self.lines.get(line) if isinstance(self.lines, dict) else line + self.lines


def decode(data: bytes) -> str:
    _check_size(len(data))
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnusableInput(f"Line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def find_config(text: str, current: str | None = None, scheduler: str | None = None) -> FoundConfig:
    """A bare config comes back as it is, even a broken one. A YARN fragment is laid over `current`, a bare config."""
    text = _prepared(text)
    if scheduler != "yunikorn" and _is_bare_yarn(text):
        return _complete(FoundConfig("yarn", text, 0, {}), current)
    if scheduler != "yarn" and PARTITIONS.search(text):
        return FoundConfig("yunikorn", text, 0, {})
    if scheduler == "yunikorn" and "queues.yaml" not in text and not re.search(r"configuration\W", text):
        return FoundConfig("yunikorn", text, 0, {})
    try:
        return _find_wrapped(text, current, scheduler)
    except BadYaml:
        if scheduler != "yunikorn":
            raise
        return FoundConfig("yunikorn", text, 0, {})


def _find_wrapped(text: str, current: str | None, scheduler: str | None) -> FoundConfig:
    contents = _unwrap(text)
    parts = [] if scheduler == "yunikorn" else _yarn_parts(contents)
    if files := [file for file in contents.files if file.scheduler == "yunikorn" and scheduler != "yarn"]:
        file = _only(files + [file for file, properties in parts if _is_whole(properties)])
        return FoundConfig("yunikorn", file.text, file.line_offset, {})
    if found := _find_yarn(parts):
        if found.lines is None:
            found = found._replace(lines=_line_table(found.text, contents.key_lines))
        return _complete(found, current)
    if scheduler == "yunikorn" or (scheduler is None and re.search(r"(?im)^[ \t]*partitions:", text)):
        return FoundConfig("yunikorn", text, 0, {})
    raise UnusableInput(NO_CONFIG)


def read_site(text: str) -> dict[str, str]:
    """The settings of a yarn-site.xml, in any form that `find_config` reads."""
    text = _prepared(text)
    if _is_bare_yarn(text):
        return _used(_read(text))
    site = {key: value for _, properties in _yarn_parts(_unwrap(text)) for key, value in properties.items()}
    if text.strip() and not site:
        raise UnusableInput("This file holds no yarn-site.xml setting.")
    return _used(site)


def _prepared(text: str) -> str:
    _check_size(len(text))
    return (text if "\n" in text else text.replace("\r", "\n")).removeprefix("\ufeff")


def _check_size(size: int) -> None:
    if size > MAX_CONFIG_BYTES:
        raise UnusableInput(f"The file is larger than {MAX_CONFIG_BYTES >> 20} MiB.")


def _is_bare_yarn(text: str) -> bool:
    """XML, or `key=value` lines with no prefix. In a YAML wrapper such lines are indented under a key."""
    if text.lstrip().startswith("<"):
        return True
    first = PROPERTY_LINE.search(text)
    return first is not None and not re.search(r"(?m)^[\w-]+:(\s|$)", text[: first.start()])


def _unwrap(text: str) -> Contents:
    contents = Contents()
    if ASSIGNMENT.search(text):
        contents.read_environment(text)
    else:
        contents.read_documents(text)
    return contents


def _only(files: list[Embedded]) -> Embedded:
    for other in files[1:]:
        if other.text.strip() != files[0].text.strip():
            places = f"{files[0].place} and {other.place}"
            raise UnusableInput(f"This file holds two different configs, at {places}. Keep one of them.")
    return files[0]


def _yarn_parts(contents: Contents) -> list[Part]:
    """Every set of properties in a wrapper, each with the scheduler's share of it as a file."""
    parts = [(file, _read(_rooted(file.text))) for file in contents.files if file.scheduler == "yarn"]
    for place, properties in contents.properties.items():
        own = {key: value for key, value in sorted(properties.items()) if key.startswith(PREFIX)}
        parts.append((Embedded(place, "yarn", _write(own), None), properties))
    return parts


def _rooted(text: str) -> str:
    """Cloudera Manager's snippets are properties with no element around them."""
    return f"<configuration>{text}</configuration>" if text.lstrip().startswith("<property") else text


def _find_yarn(parts: list[Part]) -> FoundConfig | None:
    everything = {key: value for _, properties in parts for key, value in properties.items()}
    site = {key: value for key, value in everything.items() if not key.startswith(PREFIX)}
    own = {key: value for key, value in everything.items() if key.startswith(PREFIX)}
    if whole := [file for file, properties in parts if _is_whole(properties)]:
        file = _only(whole)
        listed = next(properties for each, properties in parts if each is file)
        site |= {key: value for key, value in own.items() if key not in listed}
        return FoundConfig("yarn", _rooted(file.text), file.line_offset, _used(site))
    return FoundConfig("yarn", _write(own), None, _used(site)) if own else None


def _is_whole(properties: dict[str, str]) -> bool:
    return ROOT_QUEUES in properties or any(properties.get(key, "").strip().lower() == "true" for key in ROOT_CREATES)


def _complete(found: FoundConfig, current: str | None) -> FoundConfig:
    if current is None and ROOT_QUEUES in found.text:
        return found  # Spares the usual case a parse.
    try:
        properties = _read(found.text)
    except UnusableInput:
        return found  # The engine reports it, with its line.
    if _is_whole(properties):
        return found
    if not any(key.startswith(PREFIX) for key in properties):
        raise UnusableInput(NO_CONFIG)
    if current is None:
        raise UnusableInput(
            f"This is a fragment of a config: it does not set {ROOT_QUEUES}. "
            "Give the whole config, or the current one to lay it over."
        )
    whole = _write(_read(current) | properties)
    key_lines = {key: in_file for key, line in _key_lines(found.text).items() if (in_file := found.file_line(line))}
    return found._replace(text=whole, lines=_line_table(whole, key_lines))


def _line_table(text: str, key_lines: dict[str, int]) -> dict[int, int]:
    """For a config that we wrote out, from properties that stand at `key_lines` in the file."""
    return {line: key_lines[key] for key, line in _key_lines(text).items() if key in key_lines}


# YARN's engine is imported on demand, so that a YuniKorn file does not pay for it.
def _read(text: str) -> dict[str, str]:
    from scheduler_ui.schedulers.yarn.config.parsing import read_properties

    return read_properties(text)


def _used(site: dict[str, str]) -> dict[str, str]:
    from scheduler_ui.schedulers.yarn.config.site import used_site_settings

    return used_site_settings(site)


def _key_lines(text: str) -> dict[str, int]:
    from scheduler_ui.schedulers.yarn.config.parsing import parse

    return parse(text).key_lines()


def _write(properties: dict[str, str]) -> str:
    from scheduler_ui.schedulers.yarn.config.parsing import write_xml

    return write_xml(properties)
