"""A config's text, as Hadoop XML or `key=value` lines: its properties, and where each one stands."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

from scheduler_ui.schedulers.findings import UnusableLine
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, UnusableInput
from scheduler_ui.schedulers.yarn.config.java import BLANKS

Definition = tuple[str, str, bool]  # A key, its value and whether that is final.
Splice = tuple[int, int, str]  # New text for a range of the old.

NO_INCLUDES = "xi:include is never followed here. Paste the included properties in its place."
LEADING = "\ufeff \t\r\n"
NOT_MARKUP = r"!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:\]\]>|\Z)|\?.*?(?:\?>|\Z)"
TAG = re.compile(
    rf"""<(?:{NOT_MARKUP}|(?P<closes>/?)(?:[\w.-]+:)?(?P<name>[^\s/>]+)(?:[^>"']|"[^"]*"|'[^']*')*+>)""", re.DOTALL
)
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
LINE_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r"})
PAIR = re.compile(r"((?:[^=\\]++|\\.)*+)=(.*)")


class Document:
    """Properties with no text behind them."""

    def __init__(self, definitions: list[Definition], text: str = "") -> None:
        self.text = text
        self.definitions = definitions
        self.includes: list[tuple[int, bool]] = []  # The line of each, and whether it has a fallback.
        self.in_force: dict[str, int] = {}  # For each key, which of the definitions counts.
        self.overruled: list[int] = []
        for index, (key, value, final) in enumerate(definitions):
            if key and (value or final):
                earlier = self.in_force.setdefault(key, index)
                if earlier != index:
                    self.in_force[key], loser = (earlier, index) if definitions[earlier][2] else (index, earlier)
                    self.overruled.append(loser)
        self.properties = {key: value for key, index in self.in_force.items() if (value := definitions[index][1])}

    @cached_property
    def starts(self) -> list[int]:
        """Where in the text each definition begins."""
        return []

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def line(self, index: int | None) -> int | None:
        return bisect_right(self.line_starts, self.starts[index]) if self.text and index is not None else None

    def key_lines(self) -> dict[str, int]:
        return {key: line for key, index in self.in_force.items() if (line := self.line(index))}


class LinesDocument(Document):
    def __init__(self, text: str) -> None:
        definitions, self.numbers = [], []
        for number, line in enumerate(text.split("\n")):
            line = line.lstrip(LEADING).rstrip("\r")
            if not line or line[0] in "#!":
                continue
            if not (pair := PAIR.fullmatch(line)):
                raise UnusableLine(f"Line {number + 1} is neither XML nor key=value.", number + 1)
            key, value = pair.groups()
            if key.endswith(" "):  # In `key = value` the space is layout. In `key= value` it is an ACL's.
                value = value.removeprefix(" ")
            definitions.append((unescape(key).strip(BLANKS), unescape(unquote(value)), False))
            self.numbers.append(number)
        super().__init__(definitions, text)

    @cached_property
    def starts(self) -> list[int]:
        return [self.line_starts[number] for number in self.numbers]

    def end(self, index: int) -> int:
        start, after = self.line_starts[self.numbers[index] : self.numbers[index] + 2]
        return start + len(self.text[start : after - 1].rstrip("\r"))

    def replacement(self, index: int, value: str) -> Splice:
        pair = PAIR.match(self.text, self.starts[index])
        assert pair
        return pair.start(2), self.end(index), " " * pair[1].endswith(" ") + line_value(value)

    def insertion(self, after: int | None, properties: dict[str, str]) -> Splice:
        lines = write_lines(properties)
        if after is None:
            return len(self.text), len(self.text), "\n" * (self.text[-1:] not in "\n") + lines
        return self.end(after), self.end(after), "\n" + lines[:-1]


class XmlDocument(Document):
    def __init__(self, text: str) -> None:
        self.text = text
        root = parse_xml(text)
        super().__init__([definition(element) for element in root.iter("property")], text)
        if includes := list(root.iter("include")):
            for start, element in zip(openings(text, "include"), includes, strict=False):
                self.includes.append((bisect_right(self.line_starts, start), element.find("fallback") is not None))

    @cached_property
    def starts(self) -> list[int]:
        return openings(self.text, "property")

    def tags(self, start: int) -> Iterator[re.Match[str]]:
        """Those of the element that opens at `start`, its own included."""
        depth = 0
        for tag in TAG.finditer(self.text, start):
            if tag["name"]:
                yield tag
                depth += -1 if tag["closes"] else not tag[0].endswith("/>")
                if not depth:
                    return

    def end(self, index: int) -> int:
        return list(self.tags(self.starts[index]))[-1].end()

    def replacement(self, index: int, value: str) -> Splice:
        tags = [tag for tag in self.tags(self.starts[index]) if tag["name"] == "value"]
        if len(tags) == 2 and tags[1]["closes"]:
            return tags[0].end(), tags[1].start(), xml_text(value)
        if len(tags) == 1:
            return tags[0].start(), tags[0].end(), f"<value>{xml_text(value)}</value>"
        key, _, final = self.definitions[index]
        return self.starts[index], self.end(index), xml_property(key, value, "", "", final)

    def insertion(self, after: int | None, properties: dict[str, str]) -> Splice:
        """New properties are laid out like the one that they follow."""
        if after is None:
            last = [tag for tag in TAG.finditer(self.text) if tag["name"]][-1]
            body = xml_properties(properties)
            if last["closes"]:
                return last.start(), last.start(), body
            return last.end() - 2, last.end(), f">\n{body}</{last['name']}>"
        start, end = self.starts[after], self.end(after)
        before = self.text[max(start - 80, 0) : start]
        outer = "\n" + before[len(before.rstrip(" \t")) :]
        indent = re.search(r"\n[ \t]*(?=<)", self.text[start:end])
        inner, closing = (indent[0], outer) if indent else ("", "")
        return end, end, "".join(outer + xml_property(*pair, inner, closing) for pair in properties.items())


def openings(text: str, name: str) -> list[int]:
    pattern = re.compile(rf"<(?:((?:[\w.-]++:)??{name})[\s/>]|{NOT_MARKUP})", re.DOTALL)
    return [found.start() for found in pattern.finditer(text) if found[1]]


def parse_xml(text: str) -> ElementTree.Element:
    if "<!DOCTYPE" in text and any(openings(text, f"!{name}") for name in ("ENTITY", "ATTLIST")):
        raise UnusableInput("The XML declares entities, which are never expanded here. Write their values out.")
    body = text.lstrip(LEADING)
    try:
        root = ElementTree.fromstring(body)
    except ElementTree.ParseError as error:
        line = error.position[0] + text.count("\n", 0, len(text) - len(body))
        raise UnusableLine(f"Line {line} is not well-formed XML: {ErrorString(error.code)}.", line) from None
    except ValueError:
        raise UnusableInput("The XML holds characters that are not text.") from None
    if "xmlns" in text:
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    return root


def definition(element: ElementTree.Element) -> Definition:
    if len(element) == 2 and (key := element.findtext("name")) and (value := element.findtext("value")):
        return key.strip(BLANKS), value, element.get("final") == "true"  # The usual shape, at twice the speed.
    fields = element.attrib | {child.tag: text for child in element if (text := "".join(child.itertext()))}
    return fields.get("name", "").strip(BLANKS), fields.get("value", ""), fields.get("final") == "true"


def unquote(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] == '"' else value


def line_value(value: str) -> str:
    return (value if unquote(value) == value else f'"{value}"').translate(LINE_ESCAPES)


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return re.sub(r"\\([\\nr=])", lambda found: {"n": "\n", "r": "\r"}.get(found[1], found[1]), text)


@lru_cache(maxsize=4)
def parse(text: str) -> XmlDocument | LinesDocument:
    check_size(len(text))
    return XmlDocument(text) if text.lstrip(LEADING).startswith("<") else LinesDocument(text)


def check_size(size: int) -> None:
    if size > MAX_CONFIG_BYTES:
        raise UnusableInput(f"The config is larger than the limit of {MAX_CONFIG_BYTES >> 20} MiB.")


def read_document(config: str | dict[str, str]) -> Document:
    if isinstance(config, str):
        return parse(config)
    check_size(sum(map(len, config)) + sum(map(len, config.values())))
    return Document([(key.strip(BLANKS), value, False) for key, value in config.items()])


def read_properties(config: str | dict[str, str]) -> dict[str, str]:
    """By full key, with variables unexpanded. As in Hadoop, an empty value sets nothing."""
    document = read_document(config)
    for line, has_fallback in document.includes:
        if not has_fallback:
            raise UnusableInput(f"Line {line}: {NO_INCLUDES}")
    return dict(document.properties)


def xml_text(text: str) -> str:
    if found := NOT_IN_XML.search(text):
        raise UnusableInput(f"XML cannot hold the character {found[0]!r} in {text[:80]!r}.")
    return text.translate(XML_ESCAPES)


def xml_property(key: str, value: str, inner: str, closing: str, final: bool = False) -> str:
    fields = f"{inner}<name>{xml_text(key)}</name>{inner}<value>{xml_text(value)}</value>"
    return f"<property>{fields}{'<final>true</final>' * final}{closing}</property>"


def xml_properties(properties: dict[str, str]) -> str:
    return "".join("  " + xml_property(key, value, "\n    ", "\n  ") + "\n" for key, value in properties.items())


def write_xml(properties: dict[str, str]) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<configuration>\n{xml_properties(properties)}</configuration>\n'


def write_lines(properties: dict[str, str]) -> str:
    return "".join(
        key.translate(LINE_ESCAPES).replace("=", r"\=") + f"={line_value(value)}\n" for key, value in properties.items()
    )
