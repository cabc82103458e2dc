"""Reads and writes a config's text, as Hadoop XML or as `key=value` lines, and tracks where each property stands."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

from scheduler_ui.schedulers.findings import UnusableLine
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, UnusableInput
from scheduler_ui.schedulers.size_limits import LimitExceeded, check_limit
from scheduler_ui.schedulers.yarn.config.java import BLANKS
from scheduler_ui.schedulers.yarn.config.keys import Sections, group_by_queue

Definition = tuple[str, str, bool]  # A key, its value and whether it is final. A key may be defined several times.
Splice = tuple[int, int, str]  # The start and end of a range of the text, and the new text for that range.

MAX_PROPERTIES = 250_000
MAX_LINES = 1_250_000
MAX_XML_TAGS = 1_600_000
MAX_OTHER_XML_MARKUP = 200_000  # An attribute or a new tag name takes far more memory than one more of Hadoop's tags.
MAX_NAMESPACE_LENGTH = 100  # The XML parser copies a namespace into the name of every element that uses it.
# One character beyond U+FFFF makes Python hold a whole text at four bytes a character.
MAX_LENGTH_WITH_EMOJI = 8_000_000

INCLUDE_NOT_FOLLOWED = "xi:include is never followed here. Paste the included properties in its place."
LEADING_SPACE = "\ufeff \t\r\n"
# What follows the `<` of a comment, a CDATA section or a processing instruction.
NOT_A_TAG = r"!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:\]\]>|\Z)|\?.*?(?:\?>|\Z)"
TAG = re.compile(
    rf"""<(?:{NOT_A_TAG}|(?P<closes>/?)(?:[\w.-]+:)?(?P<name>[^\s/>]+)(?:[^>"']|"[^"]*"|'[^']*')*+>)""", re.DOTALL
)
HADOOP_TAGS = ("property", "name", "value", "description", "final", "source")
BEYOND_FFFF = re.compile("[\U00010000-\U0010ffff]")
NAMESPACE = re.compile(r"""\sxmlns[^\s=]*+\s*+=\s*+("[^"]*+|'[^']*+)""")
FORBIDDEN_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
LINE_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r"})
KEY_AND_VALUE = re.compile(r"((?:[^=\\]++|\\.)*+)=(.*)")


class Document:
    """A config's properties. Subclasses also know where in the text each one is defined.

    Methods refer to a definition by its index in `definitions`.
    """

    def __init__(self, definitions: list[Definition], text: str = "") -> None:
        check_property_count(len(definitions))
        self.text = text
        self.definitions = definitions
        self.includes: list[tuple[int, bool]] = []  # The line of each xi:include, and whether it has a fallback.
        self.in_force: dict[str, int] = {}  # For each key, the definition that counts.
        self.overridden: list[int] = []  # The definitions that lose to another of the same key.
        for index, (key, value, is_final) in enumerate(definitions):
            if not key or not (value or is_final):
                continue
            earlier = self.in_force.setdefault(key, index)
            if earlier == index:
                continue
            _, _, earlier_is_final = definitions[earlier]
            if earlier_is_final:
                self.overridden.append(index)
            else:
                self.overridden.append(earlier)
                self.in_force[key] = index
        self.properties: dict[str, str] = {}
        for index in self.in_force.values():
            key, value, _ = definitions[index]
            if value:
                self.properties[key] = value

    @cached_property
    def sections(self) -> Sections:
        """The settings by queue, as they are written, with variables unexpanded."""
        return group_by_queue(self.properties)

    @cached_property
    def start_offsets(self) -> list[int]:
        """The offset in the text at which each definition begins."""
        return []

    @cached_property
    def line_offsets(self) -> Sequence[int]:
        """The offset in the text at which each line begins."""
        line_lengths = (len(line) + 1 for line in self.text.split("\n"))
        return array("l", accumulate(line_lengths, initial=0))

    def line_number(self, index: int) -> int | None:
        """Returns the line on which a definition begins, or None if the config came as a map, with no text."""
        if not self.text:
            return None
        return bisect_right(self.line_offsets, self.start_offsets[index])

    def key_lines(self) -> dict[str, int]:
        """Returns the line number of each key's definition in force."""
        lines = {key: self.line_number(index) for key, index in self.in_force.items()}
        return {key: line for key, line in lines.items() if line}


class LinesDocument(Document):
    """A config written as `key=value` lines."""

    def __init__(self, text: str) -> None:
        definitions = []
        self.line_indexes = []  # The line of each definition, counted from 0.
        for line_index, line in enumerate(text.split("\n")):
            line = line.lstrip(LEADING_SPACE).rstrip("\r")
            if not line or line[0] in "#!":
                continue
            pair = KEY_AND_VALUE.fullmatch(line)
            if not pair:
                raise UnusableLine(f"Line {line_index + 1} is neither XML nor key=value.", line_index + 1)
            key, value = pair.groups()
            if key.endswith(" "):  # In `key = value` the space is layout. In `key= value` it is part of an ACL.
                value = value.removeprefix(" ")
            definitions.append((unescape(key).strip(BLANKS), unescape(unquote(value)), False))
            self.line_indexes.append(line_index)
            if len(definitions) > MAX_PROPERTIES:
                break  # The base class refuses it, so there is no need to read on.
        super().__init__(definitions, text)

    @cached_property
    def start_offsets(self) -> list[int]:
        return [self.line_offsets[line_index] for line_index in self.line_indexes]

    def end_offset(self, index: int) -> int:
        """Returns the offset in the text at which a definition ends."""
        start = self.start_offsets[index]
        next_line = self.line_offsets[self.line_indexes[index] + 1]
        line = self.text[start : next_line - 1].rstrip("\r")
        return start + len(line)

    def replace_value(self, index: int, value: str) -> Splice:
        """Returns the splice that gives a definition a new value."""
        pair = KEY_AND_VALUE.match(self.text, self.start_offsets[index])
        assert pair
        padding = " " if pair[1].endswith(" ") else ""
        return pair.start(2), self.end_offset(index), padding + escape_line_value(value)

    def insert_after(self, index: int | None, properties: dict[str, str]) -> Splice:
        """Returns the splice that adds properties after a definition, or at the end if `index` is None."""
        lines = write_lines(properties)
        if index is not None:
            end = self.end_offset(index)
            return end, end, "\n" + lines.removesuffix("\n")
        if self.text and not self.text.endswith("\n"):
            lines = "\n" + lines
        return len(self.text), len(self.text), lines


class XmlDocument(Document):
    """A config written as Hadoop XML."""

    def __init__(self, text: str) -> None:
        root = parse_xml(text)
        super().__init__([read_definition(element) for element in root.iter("property")], text)
        if includes := list(root.iter("include")):
            for start, element in zip(find_opening_tags(text, "include"), includes, strict=False):
                line = bisect_right(self.line_offsets, start)
                has_fallback = element.find("fallback") is not None
                self.includes.append((line, has_fallback))

    @cached_property
    def start_offsets(self) -> list[int]:
        return find_opening_tags(self.text, "property")

    def tags_of(self, index: int) -> Iterator[re.Match[str]]:
        """Yields every tag of a definition, from `<property>` to `</property>`."""
        depth = 0
        for tag in TAG.finditer(self.text, self.start_offsets[index]):
            if not tag["name"]:
                continue
            yield tag
            if tag["closes"]:
                depth -= 1
            elif not tag[0].endswith("/>"):
                depth += 1
            if depth == 0:
                return

    def end_offset(self, index: int) -> int:
        """Returns the offset in the text at which a definition ends."""
        return max(tag.end() for tag in self.tags_of(index))

    def replace_value(self, index: int, value: str) -> Splice:
        """Returns the splice that gives a definition a new value."""
        tags = [tag for tag in self.tags_of(index) if tag["name"] == "value"]
        if len(tags) == 2 and tags[1]["closes"]:
            return tags[0].end(), tags[1].start(), escape_xml(value)
        if len(tags) == 1:  # An empty `<value/>`.
            return tags[0].start(), tags[0].end(), f"<value>{escape_xml(value)}</value>"
        key, _, is_final = self.definitions[index]
        return self.start_offsets[index], self.end_offset(index), write_property(key, value, "", "", is_final)

    def insert_after(self, index: int | None, properties: dict[str, str]) -> Splice:
        """Returns the splice that adds properties after a definition, in its layout. With None, they go at the end."""
        if index is None:
            return self.insert_at_end(properties)
        start = self.start_offsets[index]
        end = self.end_offset(index)
        text_before = self.text[max(start - 80, 0) : start]
        indent = "\n" + text_before[len(text_before.rstrip(" \t")) :]
        field_indent = ""
        closing_indent = ""
        if line_break := re.search(r"\n[ \t]*(?=<)", self.text[start:end]):
            field_indent = line_break[0]
            closing_indent = indent
        elements = [write_property(key, value, field_indent, closing_indent) for key, value in properties.items()]
        return end, end, "".join(indent + element for element in elements)

    def insert_at_end(self, properties: dict[str, str]) -> Splice:
        last_tag = [tag for tag in TAG.finditer(self.text) if tag["name"]][-1]
        elements = write_properties(properties)
        if last_tag["closes"]:
            return last_tag.start(), last_tag.start(), elements
        # The document is an empty `<configuration/>`.
        return last_tag.end() - len("/>"), last_tag.end(), f">\n{elements}</{last_tag['name']}>"


def find_opening_tags(text: str, name: str) -> list[int]:
    """Returns the offset of each opening tag with this name, skipping comments and CDATA."""
    pattern = re.compile(rf"<(?:((?:[\w.-]++:)??{name})[\s/>]|{NOT_A_TAG})", re.DOTALL)
    return [match.start() for match in pattern.finditer(text) if match[1]]


def parse_xml(text: str) -> ElementTree.Element:
    """Returns the root element of the XML, with namespaces removed. Refuses XML that declares entities."""
    check_xml_size(text)
    if "<!DOCTYPE" in text and (find_opening_tags(text, "!ENTITY") or find_opening_tags(text, "!ATTLIST")):
        raise UnusableInput("The XML declares entities, which are never expanded here. Write their values out.")
    body = text.lstrip(LEADING_SPACE)
    try:
        root = ElementTree.fromstring(body)
    except ElementTree.ParseError as error:
        skipped_lines = text.count("\n", 0, len(text) - len(body))
        line = error.position[0] + skipped_lines
        raise UnusableLine(f"Line {line} is not well-formed XML: {ErrorString(error.code)}.", line) from None
    except ValueError:
        raise UnusableInput("The XML holds characters that are not text.") from None
    if "xmlns" in text:
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    return root


def check_xml_size(text: str) -> None:
    """Raises LimitExceeded if the XML would take too much memory to parse."""
    tag_count = text.count("<")
    check_limit(tag_count, MAX_XML_TAGS, "XML tags")
    attribute_count = (text.count('"') + text.count("'")) // 2
    if tag_count + attribute_count > MAX_OTHER_XML_MARKUP:
        hadoop_tag_count = sum(text.count(f"<{name}>") + text.count(f"</{name}>") for name in HADOOP_TAGS)
        other_count = tag_count - hadoop_tag_count + attribute_count
        check_limit(other_count, MAX_OTHER_XML_MARKUP, "XML comments, attributes and tags that are not Hadoop's")
    if "xmlns" in text:
        for declaration in NAMESPACE.finditer(text):
            check_limit(len(declaration[1][1:]), MAX_NAMESPACE_LENGTH, "characters in an XML namespace")


def read_definition(element: ElementTree.Element) -> Definition:
    """Reads a `<property>`, whose fields may be child elements or attributes."""
    if len(element) == 2:  # The usual shape, which this reads at twice the speed.
        key = element.findtext("name")
        value = element.findtext("value")
        if key and value:
            return key.strip(BLANKS), value, element.get("final") == "true"
    fields = dict(element.attrib)
    for child in element:
        # A nested property is read in its own turn. To read it here too would take quadratic time.
        holds_property = next(child.iter("property"), None) is not None
        text = "" if holds_property else "".join(child.itertext())
        if text:
            fields[child.tag] = text
    return fields.get("name", "").strip(BLANKS), fields.get("value", ""), fields.get("final") == "true"


def unquote(value: str) -> str:
    is_quoted = len(value) > 1 and value[0] == value[-1] == '"'
    return value[1:-1] if is_quoted else value


def escape_line_value(value: str) -> str:
    """Escapes a value for a `key=value` line, so that it reads back the same."""
    if unquote(value) != value:
        value = f'"{value}"'
    return value.translate(LINE_ESCAPES)


def unescape(text: str) -> str:
    """Resolves the backslash escapes in a key or value of a `key=value` line."""
    if "\\" not in text:
        return text
    return re.sub(r"\\([\\nr=])", lambda match: {"n": "\n", "r": "\r"}.get(match[1], match[1]), text)


@lru_cache(maxsize=2)  # A config and the one that it replaces. A large document takes a lot of memory.
def parse(text: str) -> XmlDocument | LinesDocument:
    """Parses a config's text in either format. The result is shared between callers, so do not change it."""
    check_texts([text])
    check_limit(text.count("\n"), MAX_LINES, "lines")
    if text.lstrip(LEADING_SPACE).startswith("<"):
        return XmlDocument(text)
    return LinesDocument(text)


def check_texts(texts: list[str]) -> None:
    """Raises UnusableInput if the texts of one config are together too large."""
    length = sum(map(len, texts))
    check_size(length)
    if length > MAX_LENGTH_WITH_EMOJI and any(not text.isascii() and BEYOND_FFFF.search(text) for text in texts):
        raise LimitExceeded(MAX_LENGTH_WITH_EMOJI, "characters in a config that has emoji")


def check_size(size: int) -> None:
    if size > MAX_CONFIG_BYTES:
        raise UnusableInput(f"The config is larger than the limit of {MAX_CONFIG_BYTES >> 20} MiB.")


def check_property_count(count: int) -> None:
    check_limit(count, MAX_PROPERTIES, "properties")


def read_document(config: str | dict[str, str]) -> Document:
    """Returns the document for a config given as text or as a map of properties."""
    if isinstance(config, str):
        return parse(config)
    check_property_count(len(config))
    check_texts([*config, *config.values()])
    if len(config) > MAX_PROPERTIES // 4:  # Make room, in case the cache holds large texts from an earlier request.
        parse.cache_clear()
    return Document([(key.strip(BLANKS), value, False) for key, value in config.items()])


def read_properties(config: str | dict[str, str]) -> dict[str, str]:
    """Returns a config's values by key, with variables unexpanded. As in Hadoop, an empty value sets nothing."""
    document = read_document(config)
    for line, has_fallback in document.includes:
        if not has_fallback:
            raise UnusableInput(f"Line {line}: {INCLUDE_NOT_FOLLOWED}")
    return dict(document.properties)


def escape_xml(text: str) -> str:
    """Escapes text for an XML element. Raises UnusableInput for a character that XML cannot hold."""
    if forbidden := FORBIDDEN_IN_XML.search(text):
        raise UnusableInput(f"XML cannot hold the character {forbidden[0]!r} in {text[:80]!r}.")
    return text.translate(XML_ESCAPES)


def write_property(key: str, value: str, field_indent: str, closing_indent: str, is_final: bool = False) -> str:
    """Returns one `<property>` element. The indents include their line breaks."""
    fields = f"{field_indent}<name>{escape_xml(key)}</name>{field_indent}<value>{escape_xml(value)}</value>"
    if is_final:
        fields += "<final>true</final>"
    return f"<property>{fields}{closing_indent}</property>"


def write_properties(properties: dict[str, str]) -> str:
    """Returns `<property>` elements in Hadoop's usual layout."""
    elements = [write_property(key, value, "\n    ", "\n  ") for key, value in properties.items()]
    return "".join(f"  {element}\n" for element in elements)


def write_xml(properties: dict[str, str]) -> str:
    """Returns a whole XML config that holds the properties."""
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<configuration>\n{write_properties(properties)}</configuration>\n'


def write_lines(properties: dict[str, str]) -> str:
    """Returns the properties as `key=value` lines."""
    lines = []
    for key, value in properties.items():
        escaped_key = key.translate(LINE_ESCAPES).replace("=", r"\=")
        lines.append(f"{escaped_key}={escape_line_value(value)}\n")
    return "".join(lines)
