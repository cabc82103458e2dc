"""Reads queues.yaml as strictly as the scheduler does, but goes on after a mistake."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from msgspec import Struct

from scheduler_ui.schedulers.files.yaml_elements import CORE_TAG, BadYaml, Element, parse_documents
from scheduler_ui.schedulers.findings import closest_match
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, MAX_QUEUES, UnusableInput
from scheduler_ui.schedulers.yunikorn.config import go_yaml
from scheduler_ui.schedulers.yunikorn.config.configuration import (
    BUILT_IN_CONFIG,
    Config,
    Partition,
    QueueConfig,
    Section,
)
from scheduler_ui.schedulers.yunikorn.config.go_yaml import WrongType

MAX_FINDINGS = 1000
# go-yaml skips tabs between two comments, and our parser does not.
COMMENT_RUN = re.compile(r"^ *#.*+(?:\s{1,511}+#.*+)+", re.MULTILINE)
SCALARS: dict[type, Callable[[Element], Any]] = {
    str: go_yaml.text,
    bool: go_yaml.flag,
    int: go_yaml.count,
    float: go_yaml.number,
}


class Problem(Struct):
    """A mistake in the file's form. The sections around it fill in where it is, from the inside out."""

    node: Element
    complaint: str  # Continues a sentence that starts with the setting.
    level: Literal["error", "warning"] = "error"
    keys: list[str] = []
    meant: str = ""  # The key that an unknown one was read as.
    queues: list[QueueConfig] = []
    partition: Partition | None = None

    def lies_under(self, key: str) -> None:
        if not self.queues and not self.partition:
            self.keys.insert(0, key)

    def lies_in(self, section: Section) -> None:
        if isinstance(section, QueueConfig):
            self.queues.insert(0, section)
        elif isinstance(section, Partition):
            self.partition = section


def first_document(text: str) -> Element | None:
    if len(text) > MAX_CONFIG_BYTES:
        raise UnusableInput(f"The config is larger than {MAX_CONFIG_BYTES >> 20} MiB.")
    if "\t" in text:
        text = COMMENT_RUN.sub(lambda run: run[0].replace("\t", " "), text)
    return next(parse_documents(text or BUILT_IN_CONFIG), None)


def read_config(text: str) -> tuple[Config, list[Problem]]:
    document, reader = first_document(text), Reader()
    if document is None or document.is_null:
        return Config(), []
    if document.kind != "map":
        raise UnusableInput("A queues.yaml is a map with the key `partitions`, and this text is not.")
    _refuse_as_go_does(text, document)
    return reader.section(document, Config), reader.problems


def _refuse_as_go_does(text: str, document: Element) -> None:
    """What our parser takes and go-yaml does not."""
    if (mark := f"\n{text[: document.start]}".find("\n%YAML 1.2")) >= 0:
        raise BadYaml("the scheduler takes no %YAML 1.2 directive", text.count("\n", 0, mark) + 1)
    if (mark := text.find("\n\ufeff")) >= 0:
        raise BadYaml("a byte-order mark starts the line", text.count("\n", 0, mark) + 2)
    if "?" in text:
        _refuse_question_marks(document)


def _refuse_question_marks(node: Element) -> None:
    """Inside brackets, go-yaml ends an unquoted value at a `?`."""
    for child in node.children:
        if node.style and not child.style and not child.is_alias and "?" in child.text:
            raise BadYaml(f"{child.text[:80]} needs quotes, because of its question mark", child.line)
        _refuse_question_marks(child)


def entries(node: Element, problems: list[Problem]) -> dict[str, tuple[Element, Element]]:
    """A map's keys and values, by the key's text, with those that `<<` merges in."""
    found: dict[str, tuple[Element, Element]] = {}
    for pair in node.pairs():
        key = pair[0]
        if key.kind != "scalar":
            problems.append(Problem(key, "has a key that is not text. Is it a template that was not filled in?"))
        elif key.text in found:
            complaint = f"is set twice, at lines {found[key.text][0].line} and {key.line}. Keep one."
            problems.append(Problem(key, complaint, keys=[key.text]))
        elif not key.is_null:
            found[key.text] = pair
    if "<<" in found and is_merge(found["<<"][0]):
        key, merged = found.pop("<<")
        for source in merged.children if merged.kind == "list" and not merged.is_alias else [merged]:
            if source.kind != "map":
                problems.append(Problem(key, "merges something that is not a map.", keys=["<<"]))
                continue
            for name, pair in entries(source, problems).items():
                found.setdefault(name, pair)
    return found


def is_merge(key: Element) -> bool:
    return key.text == "<<" and (key.tag == CORE_TAG + "merge" or not (key.style or key.tag))


class Reader:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.queue_count = 0

    def section(self, node: Element, kind: type[Section]) -> Any:
        if node.kind != "map":
            raise WrongType("a map of settings")
        readers, problems, section = _readers(kind), self.problems, kind(node)
        first = len(problems)
        written = entries(node, problems)
        for name, (key, value) in written.items():
            field = name if name in readers else self._unknown(key, readers, written)
            if not field or value.is_null:
                continue
            before = len(problems)
            try:
                setattr(section, field, readers[field](self, value))
            except WrongType as expected:
                self._wrong(value, expected)
            for problem in problems[before:]:
                problem.lies_under(field)
        for problem in problems[first:]:
            problem.lies_in(section)
        self.queue_count += kind is QueueConfig
        if self.queue_count > MAX_QUEUES:
            raise UnusableInput(f"The config has more than {MAX_QUEUES:,} queues.")
        return section

    def items(self, node: Element, read: Callable[["Reader", Element], Any]) -> list[Any]:
        if node.kind != "list":
            raise WrongType("a list")
        items = []
        for item in node.children:
            try:
                if not item.is_null:
                    items.append(read(self, item))
            except WrongType as expected:
                self._wrong(item, expected, "has an entry that must be")
        return items

    def mapping(self, node: Element, read: Callable[[Element], Any]) -> dict[str, Any]:
        if node.kind != "map":
            raise WrongType("a map")
        values = {}
        for name, (_, value) in entries(node, self.problems).items():
            try:
                values[name] = read(value)
            except WrongType as expected:
                self._wrong(value, expected, f"has {name}, which must be")
        return values

    def scalar(self, node: Element, kind: type) -> Any:
        if node.kind != "scalar":
            raise WrongType("a single value")
        value = SCALARS[kind](node)
        if kind is int and str(value) != node.text.replace("_", ""):
            complaint = f"is written {node.text}, which the scheduler reads as {value}. Write plain digits."
            self.problems.append(Problem(node, complaint, "warning"))
        return value

    def _wrong(self, node: Element, expected: WrongType, lead: str = "must be") -> None:
        found = f"{node.style}{node.text[:80]}{node.style}" if node.kind == "scalar" else f"a {node.kind}"
        self.problems.append(Problem(node, f"{lead} {expected}, not {found}."))

    def _unknown(self, key: Element, known: Iterable[str], written: Iterable[str]) -> str:
        """Reading a misspelt key as the one that was meant spares the findings that its absence would cause."""
        absent = (name for name in known if name not in written)
        meant = closest_match(key.text.lower(), absent) if len(self.problems) < MAX_FINDINGS else ""
        advice = f"Did you mean {meant}?" if meant else f"The keys here are {', '.join(known)}."
        self.problems.append(
            Problem(key, f"is not a key that the scheduler knows. {advice}", keys=[key.text], meant=meant)
        )
        return meant


@cache
def _readers(kind: type[Section]) -> dict[str, Callable[[Reader, Element], Any]]:
    return {name: _reader(hint) for name, hint in get_type_hints(kind).items() if name != "node"}


def _reader(hint: Any) -> Callable[[Reader, Element], Any]:
    if isinstance(hint, UnionType):
        return _reader(get_args(hint)[0])
    if get_origin(hint) is list:
        return partial(Reader.items, read=_reader(get_args(hint)[0]))
    if get_origin(hint) is dict:
        return partial(Reader.mapping, read=SCALARS[get_args(hint)[1]])
    return partial(Reader.scalar if hint in SCALARS else Reader.section, kind=hint)
