"""A config as the scheduler sees it: laid over the site's settings, with variables expanded. It collects findings."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from scheduler_ui.schedulers.model import Edit, Finding, TemplateKind, UnusableInput
from scheduler_ui.schedulers.yarn.config.keys import (
    LABELS,
    full_key,
    sections_of,
    split_key,
    split_label,
    split_template,
)
from scheduler_ui.schedulers.yarn.config.parsing import NO_INCLUDES, check_size, read_document
from scheduler_ui.schedulers.yarn.config.settings import GLOBAL, rule_for

T = TypeVar("T")
Templates = dict[TemplateKind, dict[str, str]]

VARIABLE = re.compile(r"\$\{([^}$ ]++)\}")
ENVIRONMENT_DEFAULT = re.compile(r"env\.[^-]*-(.*)")
MAX_SUBSTITUTIONS = 20
# What many queues inherit or repeat has a limit, so that the work stays in proportion to the text.
MAX_LENGTH = 2000
MAX_LABELS = 256
MAX_INHERITED = 1000  # Settings in a template, and users with a weight.


def warning(message: str, queue: str = "", setting: str = "") -> Finding:
    return Finding("warning", message, queue, setting and full_key(queue, setting), setting)


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 120 else f'"{text[:120]}…"'


def subject(queue: str, setting: str) -> str:
    return f"{setting} of {queue}" if queue else setting


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UnusableInput(f"The config is past the limit of {limit:,} {what}.")


class Config:
    def __init__(self, config: str | dict[str, str], site: dict[str, str]) -> None:
        self.document = read_document(config)
        self.site = site
        self.errors: list[Finding] = []
        self.warnings: list[Finding] = []
        self.properties = {key: value for key, value in site.items() if value} | self.document.properties
        self.expanded_size = 0
        self.endless: set[tuple[str, str]] = set()  # The queues and settings whose variables never come to an end.
        self.properties |= {key: self.expand(key) for key, value in self.properties.items() if "${" in value}
        self.sections = sections_of(self.properties)
        self.templates: dict[str, Templates] = {}  # By the path, or wildcard path, that they are written under.
        self.labels: dict[tuple[str, TemplateKind | None], dict[str, None]] = {}  # By queue, or by its template.
        self.index_settings()
        self.globals: dict[str, Any] = {
            name: self.global_value(name) for name, rule in GLOBAL.items() if rule.default or name in self.sections[""]
        }
        self.legacy: bool = self.globals["legacy-queue-mode.enabled"]
        for line, has_fallback in self.document.includes:
            if has_fallback:
                self.warnings.append(Finding("warning", f"{NO_INCLUDES} Until then, its fallback counts.", line=line))
            else:
                self.errors.append(Finding("error", NO_INCLUDES, line=line))

    def refuse(self, message: str, queue: str = "", setting: str = "", fix: Sequence[Edit] = ()) -> None:
        self.errors.append(replace(warning(message, queue, setting), level="error", fix=list(fix)))

    def warn(self, message: str, queue: str = "", setting: str = "") -> None:
        self.warnings.append(warning(message, queue, setting))

    def parsed(self, queue: str, setting: str, text: str, parse: Callable[[str], T]) -> T | None:
        """None, and a finding, for text that the scheduler cannot read."""
        try:
            return parse(text)
        except ValueError as advice:
            self.unreadable(queue, setting, text, advice)
            return None

    def unreadable(self, queue: str, setting: str, text: str, advice: ValueError) -> None:
        if (queue, setting) not in self.endless:
            remedy = unexpanded(text) or f"{advice}."
            self.refuse(f"{subject(queue, setting)} cannot be {quoted(text)}. {remedy}", queue, setting)

    def global_value(self, name: str) -> Any:
        rule, text = GLOBAL[name], self.sections[""].get(name)
        value = self.parsed("", name, text, rule.parse) if text else None
        return rule.parse(rule.default) if value is None and rule.default else value

    def expand(self, key: str) -> str:
        """Variables come from other keys. The ResourceManager's environment is unknown, and ours is not looked at."""
        original = text = self.properties[key]
        queue, setting = split_key(key)
        is_read = key.startswith("yarn.") and rule_for(queue, split_template(setting)[1])
        for _ in range(MAX_SUBSTITUTIONS):
            if not (found := VARIABLE.search(text)):
                return text
            default = ENVIRONMENT_DEFAULT.fullmatch(found[1])
            value = default[1] if default else self.properties.get(found[1])
            if is_read and key in self.document.properties and (default or value is None):
                self.warn(f"{subject(queue, setting)} is {quoted(original)}. {unexpanded(found[0])}", queue, setting)
            if value is None:
                return text
            if found[0] in value:
                return original
            self.expanded_size += len(text) + len(value)
            check_size(self.expanded_size)
            text = text[: found.start()] + value + text[found.end() :]
        if is_read:
            self.endless.add((queue, setting))
        return original

    def index_settings(self) -> None:
        for queue, section in self.sections.items():
            for setting, text in section.items():
                if len(text) > MAX_LENGTH and queue and setting != "queues" and "acl_" not in setting:
                    check_limit(len(text), MAX_LENGTH, f"characters in {subject(queue, setting)[:200]}")
                if "." in setting:
                    self.index_dotted_setting(queue, setting, text)

    def index_dotted_setting(self, queue: str, setting: str, text: str) -> None:
        kind, name = split_template(setting)
        if kind and queue:
            template = self.templates.setdefault(queue, {}).setdefault(kind, {})
            template[name] = text
            check_limit(len(template), MAX_INHERITED, "settings in a template")
        if not queue and f".{LABELS}." in setting:  # Even with `root.` left out, it brings the label into being.
            queue, _, rest = setting.partition(f".{LABELS}.")
            setting = name = f"{LABELS}.{rest}"
        if name.startswith(LABELS + "."):
            self.index_label(queue, setting, kind, name)

    def index_label(self, queue: str, setting: str, kind: TemplateKind | None, name: str) -> None:
        label, rest = split_label(name)
        if rest and queue:
            self.labels.setdefault((queue, kind), {"": None})[label] = None
        else:
            message = f"{subject(queue, setting)} is incomplete. Write <queue>.{LABELS}.{label}.capacity, or remove it."
            self.refuse(message, queue, setting)


def unexpanded(text: str) -> str:
    """Why the first variable in `text` has no value, if there is one."""
    if not (found := VARIABLE.search(text)):
        return ""
    if found[1].startswith("env."):
        return f"Environment variables are never read here, so {found[0]} counts as unset. Write the value out."
    return f"No key gives {found[0]} a value. Define it, or write the value out."
