"""Reads a config file from disk and expands its `xi:include` elements. Only the command line may use this module."""

import re
from pathlib import Path
from typing import NamedTuple

from scheduler_ui.schedulers.files.text import decode
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, UnusableInput

MAX_INCLUDES = 1000
MAX_NESTING = 20
# An unfinished comment or include runs to the end of the text, so that the search takes linear time.
COMMENT_OR_INCLUDE = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?P<tag>\w{1,40}:include)\s(?P<attributes>[^<>]*?)(?:/>|>(?P<inner>.*?)(?:</(?P=tag)\s*>|\Z))",
    re.DOTALL,
)
HREF = re.compile(r"""\bhref\s*=\s*(?:"([^"]*)"|'([^']*)')""")
FALLBACK = re.compile(r"</?\w{1,40}:fallback\b[^<>]*>")
OUTER_MARKUP = re.compile(r"<\?xml[^<>]*>|</?configuration\b[^<>]*>")


class Line(NamedTuple):
    """A line of text, with the file that it came from and its number there."""

    text: str
    path: Path
    number: int


class ConfigFile:
    """A file's text with its includes expanded. They may come only from the file's own folder, or from below it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = _read_text(path)
        self._lines: list[Line] = []  # Stays empty for a file with no includes.
        self._include_count = 0
        self._included_size = 0
        if self.text.lstrip().startswith("<") and ":include" in self.text:
            self._expand(self.text, path, depth=0)
            self.text = "\n".join(line.text for line in self._lines)

    def locate(self, number: int) -> tuple[Path, int]:
        """Returns the file and the line number that a line of `text` came from."""
        if not self._lines:
            return self.path, number
        line = self._lines[min(number, len(self._lines)) - 1]
        return line.path, line.number

    def _expand(self, text: str, path: Path, depth: int) -> None:
        """Adds a file's lines, with the included lines in place of each include."""
        position = 0
        number = 1
        for match in COMMENT_OR_INCLUDE.finditer(text):
            if match["tag"]:
                self._add_lines(text[position : match.start()], path, number)
                number += text.count("\n", position, match.start())
                self._include(match, path, number, depth)
                position = match.end()
                number += match[0].count("\n")
        self._add_lines(text[position:], path, number)

    def _add_lines(self, text: str, path: Path, first_number: int) -> None:
        self._lines += [Line(line, path, number) for number, line in enumerate(text.split("\n"), first_number)]

    def _include(self, include: re.Match[str], source: Path, number: int, depth: int) -> None:
        """Adds the lines of the file that an include names, or its fallback if that file is missing."""
        href = HREF.search(include["attributes"])
        name = (href[1] or href[2] or "") if href else ""
        path = source.parent / name
        folder = self.path.parent.resolve()
        if not name or ":" in name or "\0" in name or not path.resolve().is_relative_to(folder):
            raise UnusableInput(f'Line {number} of {source} includes "{name}", which is not a file beside it.')
        if not path.exists() and FALLBACK.search(include["inner"] or ""):
            self._add_lines(FALLBACK.sub("", include["inner"]), source, number)
            return
        text = _read_text(path)
        self._include_count += 1
        self._included_size += len(text)
        if depth == MAX_NESTING or self._include_count > MAX_INCLUDES or self._included_size > MAX_CONFIG_BYTES:
            raise UnusableInput(f"{source} includes too much, or includes itself.")
        inner_text = OUTER_MARKUP.sub(lambda tag: "\n" * tag[0].count("\n"), text)  # Keeps the line numbers.
        self._expand(inner_text, path, depth + 1)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(MAX_CONFIG_BYTES + 1))
    except OSError as error:
        raise UnusableInput(f"Cannot read {path}: {error.strerror}.") from None
