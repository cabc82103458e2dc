"""Makes sure that an uploaded queues.yaml holds only the scheduler's config, and not passwords or other settings."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import msgspec

from scheduler_ui.schedulers.files.secrets import redact, redact_comments
from scheduler_ui.schedulers.files.templates import DOLLAR_VALUES, require_rendered
from scheduler_ui.schedulers.files.yaml_elements import BadYaml, parse_documents
from scheduler_ui.schedulers.findings import RefusedConfig
from scheduler_ui.schedulers.model import Finding, FoundConfig, TextOrProperties, UnusableInput
from scheduler_ui.schedulers.yunikorn.config.parsing import read_config
from scheduler_ui.schedulers.yunikorn.config.recognition import CONTENT_LINE, is_top_level_key
from scheduler_ui.schedulers.yunikorn.config.whole_settings import read_settings

DOCUMENT_MARKER = re.compile(r"\n(?:---|\.\.\.)(?=\s|\Z)")
# Keys that a slip in the indentation may put at the top level. Helm values use `name` and `resources` too.
INNER_KEYS = (
    "queues", "placementrules", "limits", "preemption", "nodesortpolicy", "usergroupresolver", "parent",
    "maxapplications", "submitacl", "adminacl", "childtemplate",
)  # fmt: skip
MAX_TOP_LEVEL_KEYS = 100


def extract_config(found: FoundConfig, current: TextOrProperties | None) -> FoundConfig:
    """Returns a queues.yaml, even one with a typo. Raises `RefusedConfig` if it has other top-level keys.

    YuniKorn refuses such keys, so dropping them would give the wrong verdict. It ignores later YAML documents, so
    those are dropped, unless there is just one and it is a config too.
    """
    if not found.text and found.stock:
        return _keep_queues(found, current)
    if "${" in found.text:
        require_rendered(_without_properties(found.text), DOLLAR_VALUES, str(current or ""))
    first, rest = _split_first_document(found.text)
    try:
        line = _find_foreign_key(first)
    except BadYaml as error:
        raise RefusedConfig(str(error), found.file_line(error.line)) from None
    if line:
        raise RefusedConfig(
            f"Line {found.file_line(line) or line} has a top-level key other than partitions, which YuniKorn refuses. "
            "Give queues.yaml alone, or Helm values that hold its text under the key queues.yaml.",
            found.file_line(line),
        )
    if rest and not _is_at_most_one_config(rest):
        rest = ""
    return found._replace(text=_redact_if_malformed(first) + redact(rest))


def _without_properties(text: str) -> str:
    """Returns a config's values apart from queue properties, which are free text. If it does not parse, returns it."""
    try:
        sections = read_settings(text).values()
    except UnusableInput:
        return text
    values = [value for section in sections for name, value in section.items() if "properties." not in name]
    return "\n".join(values) or text


def _keep_queues(found: FoundConfig, current: TextOrProperties | None) -> FoundConfig:
    """Returns the config that holds beside YuniKorn settings with no queues: the current one, or else the stock one."""
    if not isinstance(current, str):
        return found._replace(text=found.stock)
    if current == found.stock:
        return found._replace(text=current)
    message = (
        "This file sets no queues, so the current ones are kept here. If it replaces the file that sets them, "
        "YuniKorn falls back to its default queues."
    )
    return found._replace(text=current, warnings=(Finding("warning", message, code="no-queues"),))


def _redact_if_malformed(document: str) -> str:
    """Redacts the secrets in a document that does not parse or has unknown keys, such as wrongly indented Helm values.

    In any other document they are queue properties, which the scheduler must get as they are.
    """
    redacted = redact(document)
    if redacted == document or redacted == redact_comments(document):
        return redacted
    try:
        _, problems = read_config(document)
    except UnusableInput:
        return redacted
    return redacted if any(problem.level == "error" for problem in problems) else document


def _split_first_document(text: str) -> tuple[str, str]:
    """Returns the text up to the end of its first YAML document, and the rest."""
    first_line = CONTENT_LINE.search(text)
    marker = first_line and DOCUMENT_MARKER.search(text, first_line.start())
    if not marker:
        return text, ""
    return text[: marker.start() + 1], text[marker.start() + 1 :]


def _is_at_most_one_config(text: str) -> bool:
    document, rest = _split_first_document(text)
    try:
        return not _find_foreign_key(document) and not rest.strip(" \r\n.-")
    except BadYaml:
        return False


def _find_foreign_key(document: str) -> int | None:
    """Returns the line of the first top-level key that does not belong in a queues.yaml, if there is one.

    Raises `BadYaml` if there seems to be one and the document does not parse.
    """
    if _has_only_own_keys(document):
        return None
    for top in parse_documents(document):
        if top.kind != "map":
            return None if top.is_null else top.line
        for count, (key, _) in enumerate(top.pairs()):
            if count == MAX_TOP_LEVEL_KEYS or not _is_own_key(key.text):
                return key.line
    return None


def _has_only_own_keys(document: str) -> bool:
    """Checks the top-level keys without a YAML parser, which is quicker and also works on text with a typo."""
    first_line = CONTENT_LINE.search(document)
    if first_line and first_line[0].endswith("-"):  # A list has no keys.
        return False
    if first_line and first_line[0].endswith("{"):
        with suppress(ValueError, RecursionError):
            keys = msgspec.json.decode(document, type=dict[str, msgspec.Raw])
            return len(keys) < MAX_TOP_LEVEL_KEYS and all(map(_is_own_key, keys))
        return False
    indent = len(first_line["indent"]) if first_line else 0
    words = list(islice(_find_first_words(document, indent), MAX_TOP_LEVEL_KEYS))
    return len(words) < MAX_TOP_LEVEL_KEYS and all(map(_is_own_key, words))


def _find_first_words(document: str, indent: int) -> Iterator[str]:
    """Yields the first word of each line with at most `indent` spaces, apart from comments and list items."""
    pattern = re.compile(rf"\n {{0,{indent}}}+(?![\s#%]|-\s)[^\w\n#]*+(\w[\w./-]*+)")
    return (match[1] for match in pattern.finditer("\n" + document))


def _is_own_key(key: str) -> bool:
    return key in INNER_KEYS or is_top_level_key(key)
