"""A config as the scheduler sees it: laid over the site's settings, with variables expanded and keys grouped."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from scheduler_ui.schedulers.codes import Code, ErrorCode, WarningCode
from scheduler_ui.schedulers.model import Edit, Finding, TemplateKind
from scheduler_ui.schedulers.size_limits import MAX_LENGTH, Budget, LimitExceeded, check_limit
from scheduler_ui.schedulers.yarn.config.keys import (
    LABELS,
    Sections,
    full_key,
    group_by_queue,
    split_key,
    split_label,
    split_template,
)
from scheduler_ui.schedulers.yarn.config.parsing import (
    INCLUDE_NOT_FOLLOWED,
    check_property_count,
    check_size,
    read_document,
)
from scheduler_ui.schedulers.yarn.config.releases import LATEST, Release, first_version_reading
from scheduler_ui.schedulers.yarn.config.settings import GLOBAL_SETTINGS, find_spec
from scheduler_ui.schedulers.yarn.config.syntax import UnsupportedValue

T = TypeVar("T")
Templates = dict[TemplateKind, dict[str, str]]
Labels = dict[str, None]  # An ordered set of node labels, in which "" is the default partition.

VARIABLE = re.compile(r"\$\{([^}$ ]++)\}")
ENVIRONMENT_DEFAULT = re.compile(r"env\.[^-]*-(.*)")  # Such as `env.SHARE:-70`.
MAX_SUBSTITUTIONS = 20  # Hadoop's own limit, for one value.
GLOBAL_DEFAULTS = {name: spec.parse(spec.default) for name, spec in GLOBAL_SETTINGS.items() if spec.default}

MAX_KEY_LENGTH = 4000
MAX_LIST_LENGTH = 2_000_000  # Characters in a value that may be long: `queues`, an ACL or a global setting.
MAX_LIST_ITEMS = 500_000  # In all values together.
MAX_TEMPLATE_SETTINGS = 1000


def warning(message: str, queue: str = "", setting: str = "", *, code: Code) -> Finding:
    """Returns a warning about a queue's setting, or about a global setting if `queue` is ""."""
    key = full_key(queue, setting) if setting else ""
    return Finding("warning", message, queue, key, setting, code=code)


def quote(text: str) -> str:
    """Puts text in quotation marks for a message, and shortens it if it is long."""
    return f'"{text}"' if len(text) <= 120 else f'"{text[:120]}…"'


def describe_setting(queue: str, setting: str) -> str:
    """Names a setting in a message, as in `capacity of root.etl`."""
    return f"{setting} of {queue}" if queue else setting


def on_label(label: str) -> str:
    """Returns the words ` on label gpu` for a message, or "" for the default partition."""
    return f" on label {label}" if label else ""


class Config:
    """A config's settings, and the errors and warnings found in them so far."""

    def __init__(self, config: str | dict[str, str], site: dict[str, str], release: Release = LATEST) -> None:
        check_property_count(len(site))
        self.document = read_document(config)
        self.site = site
        self.release = release
        self.budget = Budget()
        self.errors: list[Finding] = []
        self.warnings: list[Finding] = []
        self.parsed_values: dict[tuple[str, Callable[[str], Any]], Any] = {}  # By text and parser.

        site_properties = {key: value for key, value in site.items() if value}
        self.properties = site_properties | self.document.properties
        self.expanded_size = 0
        self.circular_settings: set[tuple[str, str]] = set()  # Queues and settings whose variables never resolve.
        expanded = {key: self.expand_variables(key) for key, value in self.properties.items() if "${" in value}
        self.properties |= expanded
        check_lengths(self.properties)

        # Most sections are those of the document, which is shared. So replace one, and never change it.
        layers = (group_by_queue(site_properties), self.document.sections, group_by_queue(expanded))
        self.sections = merge_sections(*layers)
        self.drop_settings_too_new()
        self.templates: dict[str, Templates] = {}  # By the path, or wildcard path, that they are written under.
        # The labels that have keys, by queue and kind of template. The kind None means the queue's own keys.
        self.labels: dict[tuple[str, TemplateKind | None], Labels] = {}
        self.index_settings()

        self.globals = self.parse_globals()
        self.legacy: bool = self.globals["legacy-queue-mode.enabled"]
        self.report_includes()

    def add_finding(self, finding: Finding) -> None:
        self.budget.message_bytes.spend_json_size(finding)
        if finding.level == "error":
            self.errors.append(finding)
        else:
            self.warnings.append(finding)

    def refuse(
        self, message: str, queue: str = "", setting: str = "", fix: Sequence[Edit] = (), *, code: ErrorCode
    ) -> None:
        """Records an error, which means that the scheduler would refuse the config."""
        self.add_finding(replace(warning(message, queue, setting, code=code), level="error", fix=list(fix)))

    def warn(self, message: str, queue: str = "", setting: str = "", *, code: WarningCode) -> None:
        self.add_finding(warning(message, queue, setting, code=code))

    def parse_or_refuse(self, queue: str, setting: str, text: str, parse: Callable[[str], T]) -> T | None:
        """Parses a setting's text. If the scheduler could not read it, records an error and returns None.

        Queues with the same text share the result, so a template's long ACL is held only once.
        """
        value = self.parsed_values.get((text, parse))
        if value is None:
            try:
                value = self.parsed_values[text, parse] = parse(text)
            except ValueError as advice:
                self.refuse_value(queue, setting, text, advice)
        return value

    def refuse_value(self, queue: str, setting: str, text: str, advice: ValueError) -> None:
        """Records that a setting's text cannot be parsed. Circular variables get an error of their own instead."""
        if (queue, setting) not in self.circular_settings:
            remedy = explain_unset_variable(text) or f"{advice}."
            code: ErrorCode = "unsupported-by-release" if isinstance(advice, UnsupportedValue) else "invalid-value"
            message = f"{describe_setting(queue, setting)} cannot be {quote(text)}. {remedy}"
            self.refuse(message, queue, setting, code=code)

    def parse_globals(self) -> dict[str, Any]:
        """Returns the values of the global settings. One that is unset or unreadable has its default, if it has one."""
        values = GLOBAL_DEFAULTS.copy()
        for name, text in self.sections[""].items():
            if name in GLOBAL_SETTINGS:
                value = self.parse_or_refuse("", name, text, GLOBAL_SETTINGS[name].parse) if text else None
                values[name] = values.get(name) if value is None else value
        return values

    def drop_settings_too_new(self) -> None:
        """Removes the settings that only a later release reads, with a warning for each that would change something."""
        if not self.release.unread_queue_settings:
            return
        for queue, section in self.sections.items():
            unread = {setting: text for setting, text in section.items() if not self.release.reads(queue, setting)}
            if unread:
                self.sections[queue] = {setting: text for setting, text in section.items() if setting not in unread}
            for setting, text in unread.items():
                spec = find_spec(queue, setting)
                if not (spec and text.strip() == (spec.default or "false")):
                    message = (
                        f"{describe_setting(queue, setting)} needs Hadoop {first_version_reading(queue, setting)}, "
                        f"so {self.release.name} ignores it."
                    )
                    self.warn(message, queue, setting, code="needs-newer-release")

    def report_includes(self) -> None:
        for line, has_fallback in self.document.includes:
            if has_fallback:
                message = f"{INCLUDE_NOT_FOLLOWED} Until then, its fallback counts."
                self.add_finding(Finding("warning", message, line=line, code="not-checked"))
            else:
                self.add_finding(Finding("error", INCLUDE_NOT_FOLLOWED, line=line, code="unreadable"))

    def expand_variables(self, key: str) -> str:
        """Returns a property's value, with each `${name}` replaced by the value of the property `name`.

        Environment variables count as unset: the ResourceManager's are unknown, and ours are never read.
        """
        original = text = self.properties[key]
        queue, setting = split_key(key)
        scheduler_reads_it = key.startswith("yarn.") and find_spec(queue, split_template(setting)[1])
        for _ in range(MAX_SUBSTITUTIONS):
            variable = VARIABLE.search(text)
            if not variable:
                return text
            default = ENVIRONMENT_DEFAULT.fullmatch(variable[1])
            value = default[1] if default else self.properties.get(variable[1])
            if scheduler_reads_it and key in self.document.properties and (default or value is None):
                message = f"{describe_setting(queue, setting)} is {quote(original)}."
                self.warn(f"{message} {explain_unset_variable(variable[0])}", queue, setting, code="unset-variable")
            if value is None:
                return text
            self.expanded_size += len(text) + len(value)
            check_size(self.expanded_size)
            if variable[0] in value:  # Hadoop leaves a variable that refers to itself as it is.
                return original
            text = text[: variable.start()] + value + text[variable.end() :]
        if scheduler_reads_it:
            self.circular_settings.add((queue, setting))
        return original

    def index_settings(self) -> None:
        """Fills `templates` and `labels` from the settings, and checks the length of each queue's values."""
        for queue, section in self.sections.items():
            for setting, text in section.items():
                if len(text) > MAX_LENGTH and queue and not is_list_of_names(setting):
                    raise LimitExceeded(MAX_LENGTH, f"characters in {describe_setting(queue, setting)[:200]}")
                if "." in setting:
                    self.index_dotted_setting(queue, setting, text)

    def index_dotted_setting(self, queue: str, setting: str, text: str) -> None:
        kind, name = split_template(setting)
        if kind and queue:
            template = self.templates.setdefault(queue, {}).setdefault(kind, {})
            template[name] = text
            check_limit(len(template), MAX_TEMPLATE_SETTINGS, "settings in a template")
        if not queue and f".{LABELS}." in setting:  # The scheduler counts a label even if its key lacks `root.`.
            queue, _, rest = setting.partition(f".{LABELS}.")
            setting = name = f"{LABELS}.{rest}"
        if name.startswith(LABELS + "."):
            self.index_label(queue, setting, kind, name)

    def index_label(self, queue: str, setting: str, kind: TemplateKind | None, name: str) -> None:
        label, rest = split_label(name)
        if rest and queue:
            labels = self.labels.setdefault((queue, kind), {"": None})
            labels[label] = None
        else:
            remedy = f"Write <queue>.{LABELS}.{label}.capacity, or remove it."
            self.refuse(
                f"{describe_setting(queue, setting)} is incomplete. {remedy}", queue, setting, code="invalid-label"
            )


def merge_sections(*layers: Sections) -> Sections:
    """Lays sections over each other. A later layer wins."""
    merged: Sections = {}
    for layer in layers:
        merged |= layer | {queue: merged[queue] | layer[queue] for queue in merged.keys() & layer.keys()}
    return merged


def is_list_of_names(setting: str) -> bool:
    """Returns whether a queue's setting lists children or users, and so may be long."""
    return setting == "queues" or setting.rpartition(".")[2].startswith("acl_")


def check_lengths(properties: dict[str, str]) -> None:
    """Raises LimitExceeded if a key or value is too long, or if the values would split into too many items."""
    check_limit(max(map(len, properties), default=0), MAX_KEY_LENGTH, "characters in a key")
    check_limit(max(map(len, properties.values()), default=0), MAX_LIST_LENGTH, "characters in a value")
    values = "".join(properties.values())
    item_count = values.count(",") + values.count("\n") + values.count("[")
    check_limit(item_count, MAX_LIST_ITEMS, "list items in all values")


def explain_unset_variable(text: str) -> str:
    """Says why the first variable in `text` has no value. Returns "" if the text has no variable."""
    variable = VARIABLE.search(text)
    if not variable:
        return ""
    if variable[1].startswith("env."):
        return f"Environment variables are never read here, so {variable[0]} counts as unset. Write the value out."
    return f"No key gives {variable[0]} a value. Define it, or write the value out."
