"""Tells a queues.yaml from other files, even if it has a typo."""

import re

from scheduler_ui.schedulers.findings import closest_match

# The `partitions` key at the top level. Kafka's Helm values have one too, but with a number.
PARTITIONS = re.compile(r"""(?:^["']?partitions["']?[ \t]*|\A\s*\{\s*"?partitions"?\s*):(?! *[0-9])""", re.MULTILINE)
# The start of a line that is not blank, a comment, a directive or a document marker.
CONTENT_LINE = re.compile(r"^(?!---|\.\.\.)(?P<indent> *+)[^\s#%]", re.MULTILINE)
FIRST_KEY = re.compile(r"""[\s{"']*+([\w./-]++)(?!: *[0-9]+\s)""")
TOP_LEVEL_KEYS = ("partitions", "checksum")


def is_own_file(text: str) -> bool:
    """Checks whether the text is a queues.yaml, and not a wrapper such as Helm values that holds one."""
    first_line = CONTENT_LINE.search(text)
    first_key = first_line and FIRST_KEY.match(text, first_line.start())
    if first_key and is_top_level_key(first_key[1]):
        return True
    return "partitions" in text and "queues.yaml" not in text and PARTITIONS.search(text) is not None


def is_top_level_key(key: str) -> bool:
    """Checks whether a key is one that queues.yaml has at its top level, or a likely typo of one."""
    return key in TOP_LEVEL_KEYS or bool(closest_match(key.lower(), TOP_LEVEL_KEYS))
