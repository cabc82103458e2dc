"""Hadoop's `xi:include`. This reads the disk, so it is for the command line only and never for the server."""

import re
from pathlib import Path
from typing import NamedTuple

from scheduler_ui.schedulers.files import decode
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, UnusableInput

MAX_INCLUDES = 1000
MAX_NESTED = 20
# An unfinished comment or include runs to the end, so that the search stays linear.
COMMENT_OR_INCLUDE = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?P<tag>\w{1,40}:include)\s(?P<attributes>[^<>]*?)(?:/>|>(?P<inner>.*?)(?:</(?P=tag)\s*>|\Z))",
    re.DOTALL,
)
HREF = re.compile(r"""\bhref\s*=\s*(?:"([^"]*)"|'([^']*)')""")
FALLBACK = re.compile(r"</?\w{1,40}:fallback\b[^<>]*>")
OUTER_MARKUP = re.compile(r"<\?xml[^<>]*>|</?configuration\b[^<>]*>")


class Line(NamedTuple):
    text: str
    path: Path
    number: int


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(MAX_CONFIG_BYTES + 1))
    except OSError as error:
        raise UnusableInput(f"Cannot read {path}: {error.strerror}.") from None


def has_includes(text: str) -> bool:
    return text.lstrip().startswith("<") and ":include" in text


class Includer:
    """Spells out the includes of one file. They may come only from its own folder, or from below it."""

    def __init__(self, path: Path) -> None:
        self.folder = path.parent.resolve()
        self.lines: list[Line] = []
        self.count = self.size = 0

    def expand(self, text: str, path: Path, depth: int = 0) -> None:
        position, number = 0, 1
        for found in COMMENT_OR_INCLUDE.finditer(text):
            if found["tag"]:
                self._copy(text[position : found.start()], path, number)
                number += text.count("\n", position, found.start())
                self._include(found, path, number, depth)
                position, number = found.end(), number + found[0].count("\n")
        self._copy(text[position:], path, number)

    def _copy(self, text: str, path: Path, first: int) -> None:
        self.lines += [Line(line, path, number) for number, line in enumerate(text.split("\n"), first)]

    def _include(self, include: re.Match[str], source: Path, number: int, depth: int) -> None:
        href = HREF.search(include["attributes"])
        name = (href[1] or href[2] or "") if href else ""
        path = source.parent / name
        if not name or ":" in name or "\0" in name or not path.resolve().is_relative_to(self.folder):
            raise UnusableInput(f'Line {number} of {source} includes "{name}", which is not a file beside it.')
        if not path.exists() and FALLBACK.search(include["inner"] or ""):
            self._copy(FALLBACK.sub("", include["inner"]), source, number)
            return
        text = read_text(path)
        self.count, self.size = self.count + 1, self.size + len(text)
        if depth == MAX_NESTED or self.count > MAX_INCLUDES or self.size > MAX_CONFIG_BYTES:
            raise UnusableInput(f"{source} includes too much, or includes itself.")
        self.expand(OUTER_MARKUP.sub(lambda tag: "\n" * tag[0].count("\n"), text), path, depth + 1)
