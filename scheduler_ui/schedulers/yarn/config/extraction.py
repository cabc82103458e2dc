"""Keeps the Capacity Scheduler's properties from an uploaded file, and drops all others, which may be passwords."""

import re
from collections.abc import Iterable, Mapping

from scheduler_ui.schedulers.files.secrets import SECRET_NAME, XML_COMMENTS, redact
from scheduler_ui.schedulers.findings import RefusedConfig, UnusableLine
from scheduler_ui.schedulers.model import FoundConfig, NoConfigFound, TextOrProperties, UnusableInput
from scheduler_ui.schedulers.size_limits import LimitExceeded, check_limit
from scheduler_ui.schedulers.yarn.config.configuration import VARIABLE
from scheduler_ui.schedulers.yarn.config.java import is_enabled
from scheduler_ui.schedulers.yarn.config.keys import APP_NAME_MAPPINGS, PREFIX, guess_intended_key, queue_names
from scheduler_ui.schedulers.yarn.config.parsing import (
    INCLUDE_NOT_FOLLOWED,
    MAX_LINES,
    parse,
    read_properties,
    write_xml,
)
from scheduler_ui.schedulers.yarn.config.recognition import ASSIGNMENT, is_xml
from scheduler_ui.schedulers.yarn.config.site import PREEMPTION, is_scheduler_setting, used_site_settings

ROOT_QUEUES = PREFIX + "root.queues"
ROOT_AUTO_CREATION = (PREFIX + "root.auto-queue-creation-v2.enabled", PREFIX + "root.auto-create-child-queue.enabled")
# The queues in the file that comes with Hadoop. Its other settings that size queues repeat the scheduler's defaults.
STOCK_QUEUES = {ROOT_QUEUES: "default", PREFIX + "root.default.capacity": "100"}
# EMR's classification, and Dataproc's prefix.
OVERRIDES = re.compile(r"""[Cc]lassification["']? *: *["']?capacity-scheduler|capacity-scheduler:yarn\.""")

# These find the keys in text that does not parse.
XML_KEY = re.compile(r"""<name>\s*+([^<\s]++)|>\s*+([^<>\s]++)\s*+</name>|\sname=["']([^"']*+)""")
LINE_KEY = re.compile(r"^[ \t]*+([^\s#!=][^\s=]*+)", re.MULTILINE)
XML_NAME = re.compile(r"<name>\s*+([^<\s]++)")
OTHER_ASSIGNMENT = re.compile(r"(?:export )?([^\s#!=]++)=")
PREFIXED_ASSIGNMENT = re.compile(r"^(?:export |[\w.-]{1,40}[:_])yarn\.|^export [\w.-]{1,40}[:_]yarn\.", re.MULTILINE)


def extract_config(found: FoundConfig, current: TextOrProperties | None) -> FoundConfig:
    """Returns a whole config with only the scheduler's properties. A fragment is laid over the `current` config.

    A file that holds nothing else comes back unchanged. Any other is written anew, without its comments.
    """
    if _is_environment_file(found.text):
        properties, key_lines = _read_environment(found.text)
        own = {key: value for key, value in sorted(properties.items()) if key.startswith(PREFIX)}
        site = {key: value for key, value in properties.items() if key not in own}
        found = write_overrides(own, key_lines, found.text)._replace(site=site)
    try:
        properties = read_properties(found.text)
    except LimitExceeded as error:
        raise RefusedConfig(str(error), line=None) from None
    except UnusableInput as error:
        _check_broken_file(found, error)
        return found._replace(text=redact(found.text))  # The engine reports the mistake, for the user to mend.
    if not properties and "<allocations" in found.text:
        raise UnusableInput(
            "This is a Fair Scheduler file, and we read those of the Capacity Scheduler. "
            "Hadoop converts it with `yarn fs2cs`."
        )
    if not any(key.startswith(PREFIX) for key in properties):
        raise NoConfigFound(f"This file holds no scheduler config: no {PREFIX}* property.")
    if not is_whole_config(properties):
        base = found.stock if current is None and found.stock else current
        return _rewrite(found, properties, _lay_over(base, properties))
    foreign_keys = _find_foreign_keys(properties, _list_keys(found.text))
    unchanged_keys = _find_unchanged_keys(properties, current) if foreign_keys and current else set()
    if foreign_keys <= unchanged_keys and not _has_foreign_markup(found.text):
        return found
    dropped = (foreign_keys | _find_site_only_keys(properties)) - unchanged_keys
    return _rewrite(found, properties, {key: value for key, value in properties.items() if key not in dropped})


def extract_properties(properties: dict[str, str]) -> dict[str, str]:
    """Returns the properties that belong to the scheduler's config, or are site settings that we read."""
    foreign_keys = _find_foreign_keys(properties, properties)
    if not foreign_keys:
        return properties
    return {key: value for key, value in properties.items() if key not in foreign_keys}


def read_own_file(text: str) -> dict[str, str]:
    """Returns all the properties of a site file, which is XML, `key=value` lines or an environment file."""
    if _is_environment_file(text):
        properties, _ = _read_environment(text)
        return properties
    properties = read_properties(text)
    if is_xml(text) and not used_site_settings(properties):
        properties["yarn.acl.enable"] = "false"  # Hadoop's default. Without it, this would count as no site file.
    return properties


def is_whole_config(properties: Mapping[str, str]) -> bool:
    """Checks whether the properties give root some children, or let it create them. If not, they are a fragment."""
    if ROOT_QUEUES in properties:
        return True
    return any(is_enabled(properties, key) for key in ROOT_AUTO_CREATION)


def write_config(properties: dict[str, str], key_lines: Mapping[str, int]) -> FoundConfig:
    """Writes properties as XML. `key_lines` gives the line of each in the uploaded file, for findings to point at."""
    text = write_xml(properties)
    lines = {line: key_lines[key] for key, line in parse(text).key_lines().items() if key in key_lines}
    return FoundConfig("yarn", text, lines, {})


def write_overrides(properties: dict[str, str], key_lines: Mapping[str, int], upload: str) -> FoundConfig:
    """Writes properties as XML. If the `upload` is for EMR or Dataproc, they are overrides of the stock config."""
    if not OVERRIDES.search(upload):
        return write_config(properties, key_lines)
    if not is_whole_config(properties):
        return write_config(properties, key_lines)._replace(stock=write_xml(STOCK_QUEUES))
    if "default" in queue_names(properties.get(ROOT_QUEUES, "")):  # It keeps its stock capacity.
        properties = dict(sorted((STOCK_QUEUES | properties).items()))
    return write_config(properties, key_lines)


def require_no_includes(found: FoundConfig) -> None:
    """Raises `RefusedConfig` if a file has an `xi:include`, which writing its properties anew would lose."""
    if includes := parse(found.text).includes:
        line, _ = includes[0]
        raise RefusedConfig(INCLUDE_NOT_FOLLOWED, found.file_line(line))


def _list_keys(text: str) -> list[str]:
    """Returns a file's keys, also those that Hadoop skips, such as a `<name>` with no `<property>` around it."""
    keys = [key for key, _, _ in parse(text).definitions]
    if is_xml(text) and (text.count("<name>") != len(keys) or "name=" in text):
        keys += XML_NAME.findall(XML_COMMENTS.sub("", text))
    return keys


def _rewrite(found: FoundConfig, uploaded: dict[str, str], kept: dict[str, str]) -> FoundConfig:
    """Returns a config of the `kept` properties. The `uploaded` ones that are not the scheduler's become its site."""
    require_no_includes(found)
    key_lines = {}
    for key, line in parse(found.text).key_lines().items():
        if file_line := found.file_line(line):
            key_lines[key] = file_line
    site = {key: value for key, value in uploaded.items() if not key.startswith(PREFIX)}
    return write_config(kept, key_lines)._replace(site=site | found.site, stock=found.stock)


def _lay_over(current: TextOrProperties | None, fragment: dict[str, str]) -> dict[str, str]:
    """Returns the current config's properties, updated with the scheduler's properties from a fragment."""
    if current is None:
        raise UnusableInput(
            f"This is a fragment of a config: it does not set {ROOT_QUEUES}. "
            "Give the whole config, or the current one to lay it over."
        )
    if isinstance(current, str) and parse(current).includes:
        raise UnusableInput("The current config has an xi:include, which a fragment would lose. Give the whole config.")
    running = read_properties(current)
    new_site_keys = _find_site_keys(fragment) - running.keys()
    changes = {key: value for key, value in fragment.items() if key not in new_site_keys}
    return running | extract_properties(running | changes)


def _find_site_keys(properties: dict[str, str]) -> set[str]:
    """Returns the keys that we read and that belong in yarn-site.xml."""
    others = {key: value for key, value in properties.items() if not key.startswith(PREFIX)}
    return used_site_settings(others).keys() - {APP_NAME_MAPPINGS}


def _find_site_only_keys(properties: dict[str, str]) -> set[str]:
    """Returns the site keys that do nothing in the scheduler's config, not even as variables."""
    site_only = {
        key: properties[key]
        for key in _find_site_keys(properties)
        if not key.startswith(("yarn.scheduler.", PREEMPTION))
    }
    return site_only.keys() - _find_variables(list(properties.values()), site_only)


def _find_unchanged_keys(properties: dict[str, str], current: TextOrProperties) -> set[str]:
    """Returns the keys that the current config sets to the same value. Dropping those would change the cluster."""
    return {key for key, value in read_properties(current).items() if properties.get(key) == value}


def _find_foreign_keys(properties: dict[str, str], keys: Iterable[str]) -> set[str]:
    """Returns the `keys` that are neither the scheduler's, nor site settings that we read, nor variables of those."""
    foreign = {key for key in keys if not key.startswith(PREFIX)}
    foreign = {key for key in foreign if not _is_scheduler_key(key.strip())}
    foreign -= used_site_settings(dict.fromkeys(foreign, "")).keys()
    if foreign:
        values = [value for key, value in properties.items() if key not in foreign]
        foreign -= _find_variables(values, {key: properties.get(key, "") for key in foreign})
    return foreign


def _is_scheduler_key(key: str) -> bool:
    """Checks whether a key is the scheduler's, also if its prefix is misspelt, which the user needs a warning about."""
    return key.startswith((PREFIX, PREEMPTION)) or is_scheduler_setting(guess_intended_key(key))


def _find_variables(values: list[str], candidates: dict[str, str]) -> set[str]:
    """Returns the `candidates` that the values use as `${variables}`, directly or through one another."""
    used: set[str] = set()
    pending = [value for value in values if "${" in value]
    if not pending:
        return used
    secrets = {name for name, value in candidates.items() if _is_secret(name, value)}
    while pending:
        text = pending.pop()
        # Expanding once also finds the outer name in `${size.${profile}}`. The slices bound the work.
        outer_text = VARIABLE.sub(lambda match: candidates.get(match[1], "")[:100], text[:500])
        for match in VARIABLE.finditer(text + outer_text):
            name = match[1]
            if name in candidates and name not in used and name not in secrets:
                used.add(name)
                pending.append(candidates[name])
    return used


def _is_secret(name: str, value: str) -> bool:
    """Checks whether a property is named like a secret or holds one, as a database's URL may."""
    return SECRET_NAME.search(name) is not None or redact(value) != value


def _has_foreign_markup(text: str) -> bool:
    """Checks whether XML has a root other than Hadoop's `<configuration>`, or more than comments after it."""
    if not is_xml(text):
        return False
    after_root = text.partition("</configuration>")[2].rpartition("</configuration>")[2]
    return "<configuration" not in text or bool(XML_COMMENTS.sub("", after_root).strip())


def _check_broken_file(found: FoundConfig, error: UnusableInput) -> None:
    """Raises `RefusedConfig` unless a file that does not parse shows the scheduler's keys and no others."""
    pattern = XML_KEY if is_xml(found.text) else LINE_KEY
    keys = {match[match.lastindex or 0] for match in pattern.finditer(found.text)}
    foreign_keys = _find_foreign_keys({}, keys)
    foreign_keys -= _find_variables([found.text], dict.fromkeys(foreign_keys, ""))
    if keys and not foreign_keys and not _has_foreign_markup(found.text):
        return
    line = error.line if isinstance(error, UnusableLine) else None
    raise RefusedConfig(str(error), found.file_line(line))


def _is_environment_file(text: str) -> bool:
    """Checks for lines such as `CAPACITY-SCHEDULER.XML_yarn.a=b` or `export yarn.a=b`."""
    return not is_xml(text) and PREFIXED_ASSIGNMENT.search(text) is not None


def _read_environment(text: str) -> tuple[dict[str, str], dict[str, int]]:
    """Returns the properties of an environment file, and the line of each. Only `yarn.*` ones keep their values."""
    check_limit(text.count("\n"), MAX_LINES, "lines")
    properties = {}
    key_lines = {}
    for number, line in enumerate(text.split("\n"), 1):
        if assignment := ASSIGNMENT.match(line):
            properties[assignment["key"]] = _unquote(assignment["value"])
            key_lines[assignment["key"]] = number
        elif other := OTHER_ASSIGNMENT.match(line):
            properties[other[1]] = ""
    return properties, key_lines


def _unquote(value: str) -> str:
    """Removes a value's quotes or trailing spaces. A value of only spaces keeps them: it is the ACL for nobody."""
    if quoted := re.fullmatch(r"""(["'])(.*)\1""", value.strip()):
        return quoted[2]
    return value.rstrip() or value
