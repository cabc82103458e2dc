"""Parses queues.yaml as strictly as the scheduler does, but goes on after a mistake so as to report them all."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial, wraps
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from msgspec import Struct

from scheduler_ui.schedulers.codes import Code
from scheduler_ui.schedulers.files.yaml_elements import CORE_TAG, BadYaml, Element, parse_documents
from scheduler_ui.schedulers.findings import closest_match
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, MAX_QUEUES, TextOrProperties, UnusableInput
from scheduler_ui.schedulers.size_limits import MAX_LENGTH, LimitExceeded, check_limit
from scheduler_ui.schedulers.yunikorn.config import go_yaml
from scheduler_ui.schedulers.yunikorn.config.configuration import (
    BUILT_IN_CONFIG,
    Config,
    Partition,
    QueueConfig,
    Section,
)
from scheduler_ui.schedulers.yunikorn.config.go_yaml import WrongType

Entries = dict[str, tuple[Element, Element]]  # A map's keys and values, by the key's text.
ReadFunction = Callable[["_Reader", Element], Any]
Parsed = TypeVar("Parsed")

MAX_KEPT_LENGTH = 500_000  # Parsed YAML takes about 40 times the memory of its text.
MAX_FINDINGS = 1000  # No more are shown.
MAX_PROBLEMS = 50_000
MAX_PARTITIONS = 1000
MAX_ACL_LENGTH = 1_000_000
# go-yaml skips tabs between two comments, and our parser does not.
CONSECUTIVE_COMMENTS = re.compile(r"^ *#.*+(?:\s{1,511}+#.*+)+", re.MULTILINE)
SCALAR_READERS: dict[type, Callable[[Element], Any]] = {
    str: go_yaml.read_text,
    bool: go_yaml.read_boolean,
    int: go_yaml.read_count,
    float: go_yaml.read_float,
}


class Problem(Struct):
    """A mistake in the file's structure, such as an unknown key or a value of the wrong type.

    The sections around the mistake record where it is, from the innermost to the outermost.
    """

    element: Element
    complaint: str  # Continues a sentence that starts with the setting's name.
    level: Literal["error", "warning"] = "error"
    code: Code = "invalid-value"
    keys: list[str] = []  # The keys that lead to it from its queue or partition.
    intended_key: str = ""  # For a misspelt key, the key that it was read as.
    queues: list[QueueConfig] = []  # Its queue and that queue's ancestors, from the top.
    partition: Partition | None = None

    def record_outer_key(self, key: str) -> None:
        if not self.queues and not self.partition:
            self.keys.insert(0, key)

    def record_outer_section(self, section: Section) -> None:
        if isinstance(section, QueueConfig):
            self.queues.insert(0, section)
        elif isinstance(section, Partition):
            self.partition = section


def kept_if_small(parse: Callable[[str], Parsed]) -> Callable[[str], Parsed]:
    """Decorates a parser to keep its results for the last few texts. They are shared, so do not change them."""
    parse_and_keep = lru_cache(maxsize=3)(parse)  # A draft, its base, and the draft's next text.

    @wraps(parse)
    def wrapper(text: str) -> Parsed:
        return parse_and_keep(text) if len(text) <= MAX_KEPT_LENGTH else parse(text)

    return wrapper


def require_text(config: TextOrProperties) -> str:
    if not isinstance(config, str):
        raise UnusableInput("A YuniKorn config is the text of queues.yaml, not a map of properties.")
    return config


def forget_elements(config: Config, text: str) -> None:
    """Frees the YAML of a config that is too large to be shared. Only the lines of findings need it."""
    if len(text) > MAX_KEPT_LENGTH:
        for section in (config, *config.sections):
            section.element = None


@kept_if_small
def read_config(text: str) -> tuple[Config, list[Problem]]:
    """Returns the sections of a queues.yaml and the mistakes in its structure. Raises if the YAML does not parse."""
    document = parse_first_document(text)
    if document is None or document.is_null:
        return Config(), []
    if document.kind != "map":
        raise UnusableInput("A queues.yaml is a map with the key `partitions`, and this text is not.")
    _check_go_syntax(text, document)
    reader = _Reader()
    config = reader.read_section(document, Config)
    config.sections = reader.sections[1:]  # The first is the config itself.
    check_limit(len(config.partitions), MAX_PARTITIONS, "partitions")
    return config, reader.problems


@kept_if_small
def parse_first_document(text: str) -> Element | None:
    """Parses the first YAML document, which is the only one that the scheduler reads."""
    if len(text) > MAX_CONFIG_BYTES:
        raise UnusableInput(f"The config is larger than {MAX_CONFIG_BYTES >> 20} MiB.")
    if "\t" in text:
        text = CONSECUTIVE_COMMENTS.sub(lambda comments: comments[0].replace("\t", " "), text)
    return next(parse_documents(text or BUILT_IN_CONFIG), None)


def _check_go_syntax(text: str, document: Element) -> None:
    """Raises `BadYaml` for the syntax that our parser accepts and go-yaml does not."""
    position = f"\n{text[: document.start]}".find("\n%YAML 1.2")
    if position >= 0:
        raise BadYaml("the scheduler takes no %YAML 1.2 directive", text.count("\n", 0, position) + 1)
    position = text.find("\n\ufeff")
    if position >= 0:
        raise BadYaml("a byte-order mark starts the line", text.count("\n", 0, position) + 2)
    if "?" in text:
        _check_question_marks(document)


def _check_question_marks(element: Element) -> None:
    """Raises `BadYaml` for an unquoted value with a `?` inside brackets, where go-yaml ends the value."""
    for child in element.children:
        if element.style and not child.style and not child.is_alias and "?" in child.text:
            raise BadYaml(f"{child.text[:80]} needs quotes, because of its question mark", child.line)
        _check_question_marks(child)


def read_entries(element: Element, problems: list[Problem]) -> Entries:
    """Returns a map's entries, with those that `<<` merges in. Adds repeated or unusable keys to `problems`."""
    entries: Entries = {}
    for entry in element.pairs():
        key = entry[0]
        if key.kind != "scalar":
            _add_problem(problems, Problem(key, "has a key that is not text. Is it a template that was not filled in?"))
        elif len(key.text) > MAX_LENGTH:
            raise LimitExceeded(MAX_LENGTH, f"characters in a key (line {key.line})")
        elif key.text in entries:
            first_key, _ = entries[key.text]
            complaint = f"is set twice, at lines {first_key.line} and {key.line}. Keep one."
            _add_problem(problems, Problem(key, complaint, keys=[key.text]))
        elif not key.is_null:
            entries[key.text] = entry
    if "<<" in entries and is_merge_key(entries["<<"][0]):
        _merge_entries(entries, problems)
    return entries


def _merge_entries(entries: Entries, problems: list[Problem]) -> None:
    """Replaces the `<<` entry with the entries of the maps that it names. The map's own entries win."""
    key, value = entries.pop("<<")
    sources = value.children if value.kind == "list" and not value.is_alias else [value]
    for source in sources:
        if source.kind != "map":
            _add_problem(problems, Problem(key, "merges something that is not a map.", keys=["<<"]))
            continue
        for name, entry in read_entries(source, problems).items():
            entries.setdefault(name, entry)


def is_merge_key(key: Element) -> bool:
    return key.text == "<<" and (key.tag == CORE_TAG + "merge" or not (key.style or key.tag))


def _add_problem(problems: list[Problem], problem: Problem) -> None:
    problems.append(problem)
    check_limit(len(problems), MAX_PROBLEMS, f"mistakes, the first of them at line {problems[0].element.line}")


class _Reader:
    """Converts YAML elements to the sections in `configuration`, and collects the problems that it meets."""

    def __init__(self) -> None:
        self.sections: list[Section] = []
        self.problems: list[Problem] = []
        self.queue_count = 0

    def read_section(self, element: Element, kind: type[Section]) -> Any:
        if element.kind != "map":
            raise WrongType("a map of settings")
        readers = _field_readers(kind)
        section = kind(element)
        self.sections.append(section)
        problems = self.problems
        count_before_section = len(problems)
        entries = read_entries(element, problems)
        for name, (key, value) in entries.items():
            field = name if name in readers else self._report_unknown_key(key, readers, entries)
            if not field or value.is_null:
                continue
            if len(value.text) > MAX_LENGTH:
                limit = MAX_ACL_LENGTH if field.endswith("acl") else MAX_LENGTH
                check_limit(len(value.text), limit, f"characters in {field} (line {value.line})")
            count_before_field = len(problems)
            try:
                setattr(section, field, readers[field](self, value))
            except WrongType as expected:
                self._report_wrong_type(value, expected)
            for problem in problems[count_before_field:]:
                problem.record_outer_key(field)
        for problem in problems[count_before_section:]:
            problem.record_outer_section(section)
        if kind is QueueConfig:
            self._count_queue()
        return section

    def read_list(self, element: Element, read_item: ReadFunction) -> list[Any]:
        if element.kind != "list":
            raise WrongType("a list")
        items = []
        for item in element.children:
            try:
                if not item.is_null:
                    items.append(read_item(self, item))
            except WrongType as expected:
                self._report_wrong_type(item, expected, "has an entry that must be")
        return items

    def read_map(self, element: Element, read_value: Callable[[Element], Any]) -> dict[str, Any]:
        """Reads a map whose keys are free text, such as `properties`."""
        if element.kind != "map":
            raise WrongType("a map")
        values = {}
        for name, (_, value) in read_entries(element, self.problems).items():
            if len(value.text) > MAX_LENGTH:
                raise LimitExceeded(MAX_LENGTH, f"characters in a value (line {value.line})")
            try:
                values[name] = read_value(value)
            except WrongType as expected:
                self._report_wrong_type(value, expected, f"has {name}, which must be")
        return values

    def read_scalar(self, element: Element, kind: type) -> Any:
        if element.kind != "scalar":
            raise WrongType("a single value")
        value = SCALAR_READERS[kind](element)
        if kind is int and str(value) != element.text.replace("_", ""):
            complaint = f"is written {element.text}, which the scheduler reads as {value}. Write plain digits."
            _add_problem(self.problems, Problem(element, complaint, "warning", "misread-value"))
        return value

    def _count_queue(self) -> None:
        self.queue_count += 1
        if self.queue_count > MAX_QUEUES:
            raise UnusableInput(f"The config has more than {MAX_QUEUES:,} queues.")

    def _report_wrong_type(self, element: Element, expected: WrongType, lead: str = "must be") -> None:
        as_written = f"{element.style}{element.text[:80]}{element.style}"
        found = as_written if element.kind == "scalar" else f"a {element.kind}"
        _add_problem(self.problems, Problem(element, f"{lead} {expected}, not {found}."))

    def _report_unknown_key(self, key: Element, known: Iterable[str], entries: Entries) -> str:
        """Reports an unknown key, and returns the key that it is likely a typo of, or "".

        Reading on with the intended key avoids further findings about its absence.
        """
        intended = ""
        if len(self.problems) < MAX_FINDINGS:
            intended = closest_match(key.text.lower(), [name for name in known if name not in entries])
        advice = f"Did you mean {intended}?" if intended else f"The keys here are {', '.join(known)}."
        complaint = f"is not a key that the scheduler knows. {advice}"
        _add_problem(self.problems, Problem(key, complaint, code="unknown-key", keys=[key.text], intended_key=intended))
        return intended


@cache
def _field_readers(kind: type[Section]) -> dict[str, ReadFunction]:
    """Returns the function that reads each key of a section."""
    hints = get_type_hints(kind)
    return {name: _choose_reader(hint) for name, hint in hints.items() if name not in ("element", "sections")}


def _choose_reader(hint: Any) -> ReadFunction:
    """Returns the function that reads a value with this type annotation."""
    if isinstance(hint, UnionType):  # `X | None`
        return _choose_reader(get_args(hint)[0])
    if get_origin(hint) is list:
        return partial(_Reader.read_list, read_item=_choose_reader(get_args(hint)[0]))
    if get_origin(hint) is dict:
        return partial(_Reader.read_map, read_value=SCALAR_READERS[get_args(hint)[1]])
    if hint in SCALAR_READERS:
        return partial(_Reader.read_scalar, kind=hint)
    return partial(_Reader.read_section, kind=hint)
