"""One walk over JSON, YAML or an environment file, which collects whatever looks like a scheduler's config."""

import base64
import gzip
import io
import json
import re
import zlib
from typing import NamedTuple

from scheduler_ui.schedulers.files.yaml_elements import CORE_TAG, Node, documents
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, UnusableInput

PREFIX = "yarn.scheduler.capacity."
# Dataproc writes `capacity-scheduler:` before a key, and Docker images `CAPACITY-SCHEDULER.XML_`.
YARN_KEY = r"(?:[\w.-]{1,40}[:_])??(yarn\.[^\s=]+)"
ASSIGNMENT = re.compile(rf"^(?:export )?{YARN_KEY}=([^\r\n]*)", re.MULTILINE)
PROPERTY_LINE = re.compile(r"^[ \t]*yarn\.[^\s=]+[ \t]*=", re.MULTILINE)
PARTITIONS = re.compile(r"""^["']?partitions["']?[ \t]*:|\A\s*\{\s*"?partitions"?\s*:""", re.MULTILINE)
# How JSON escapes an emoji. It is the one part of JSON that a YAML parser refuses.
SURROGATE_PAIR = re.compile(r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")
MAX_LAYERS = 3  # Such as a ConfigMap's text in Helm values, in an Argo CD application.


class Place(NamedTuple):
    key: str
    line: int
    position: int  # Tells apart two places on one line.

    def __str__(self) -> str:
        return f"{self.key[:200] or 'the top'} (line {self.line})"


TOP = Place("", 1, 0)


class Embedded(NamedTuple):
    place: Place
    scheduler: str
    text: str
    line_offset: int | None


class Contents:
    """What a wrapper holds: whole files as text, and YARN properties by the place of their map or list."""

    def __init__(self) -> None:
        self.files: list[Embedded] = []
        self.properties: dict[Place, dict[str, str]] = {}
        self.key_lines: dict[str, int] = {}
        self.unpacked_bytes = 0

    def read_environment(self, text: str) -> None:
        for number, line in enumerate(text.split("\n"), 1):
            if assigned := ASSIGNMENT.match(line):
                key, value = assigned.groups()
                quoted = re.fullmatch(r"""(["'])(.*)\1""", value.strip())
                self._set(TOP, key, quoted[2] if quoted else value.rstrip() or value, number)

    def read_documents(self, text: str, line_offset: int = 0, layer: int = 1) -> None:
        if text.lstrip().startswith(("{", "[")):
            text = SURROGATE_PAIR.sub(lambda found: json.loads(f'"{found[0]}"') if found[1] else found[0], text)
        for document in documents(text):
            self._walk(document, "", TOP, line_offset, layer)

    def _walk(self, node: Node, key: str, holder: Place, offset: int, layer: int) -> None:
        """`holder` is the place of the collection around `node`."""
        if node.kind == "scalar":
            self._read_scalar(node, key, holder, offset, layer)
            return
        place = Place(key, node.line + offset, node.start)
        if node.kind == "list":
            for item in node.children:
                self._walk(item, key, place, offset, layer)
            return
        fields = {name.text.lower(): value for name, value in node.pairs()}
        if "name" in fields and "value" in fields:
            self._walk(fields["value"], fields["name"].text.strip(), holder, offset, layer)
            return
        for name, value in node.pairs():
            if name.text.startswith(PREFIX) and (value.children or not (value.tag or CORE_TAG).startswith(CORE_TAG)):
                raise UnusableInput(f"{name.text} (line {name.line + offset}) is computed by a template. Fill it in.")
            self._walk(value, name.text, holder if name.text == "<<" else place, offset, layer)

    def _read_scalar(self, node: Node, key: str, holder: Place, offset: int, layer: int) -> None:
        text, place = node.text, Place(key, node.line + offset, node.start)
        # Only a literal block keeps its lines as the file has them.
        lines_before = node.line + offset if node.style == "|" and not node.is_alias else None
        if named := re.fullmatch(YARN_KEY, key):
            self._set(holder, named[1], "" if node.is_null else text, place.line)
        elif assigned := ASSIGNMENT.fullmatch(text):
            self._set(holder, assigned[1], assigned[2], place.line)
        elif key == "queues.yaml.gz":
            self.files.append(Embedded(place, "yunikorn", self._unpack(text, place), None))
        elif PARTITIONS.search(text) or (key == "queues.yaml" and text.strip() and not node.is_null):
            self.files.append(Embedded(place, "yunikorn", text, lines_before))
        elif "yarn." in text and (text.lstrip().startswith("<") or PROPERTY_LINE.search(text)):
            self.files.append(Embedded(place, "yarn", text, lines_before))
        elif lines_before is not None and layer < MAX_LAYERS and "queues.yaml: " in text:
            self.read_documents(text, lines_before, layer + 1)

    def _set(self, holder: Place, key: str, value: str, line: int) -> None:
        self.properties.setdefault(holder, {})[key] = value
        self.key_lines[key] = line

    def _unpack(self, encoded: str, place: Place) -> str:
        try:
            with gzip.open(io.BytesIO(base64.b64decode(encoded))) as packed:
                data = packed.read(MAX_CONFIG_BYTES + 1)
            text = data.decode("utf-8-sig")
        except (ValueError, OSError, EOFError, zlib.error) as error:
            raise UnusableInput(f"{place} is not gzipped text in base64: {error}.") from None
        self.unpacked_bytes += len(data)
        if self.unpacked_bytes > MAX_CONFIG_BYTES:
            raise UnusableInput(f"{place} unpacks to more than {MAX_CONFIG_BYTES >> 20} MiB.")
        return text
