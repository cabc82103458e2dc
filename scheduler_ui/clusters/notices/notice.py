"""One message for a receiver, and the rule that keeps users' text from acting as markup in it."""

import re
from typing import Literal, NamedTuple

from django.utils.text import Truncator

MAX_LISTED = 10
MAX_LINE_LENGTH = 400

Level = Literal["info", "success", "warning", "failure"]


class Notice(NamedTuple):
    title: str  # Only our own words, since it becomes a mail's subject.
    lines: list[str]  # These may quote users and schedulers.
    page: str  # Below the cluster's own address, such as `versions/18/`.
    level: Level


def with_rest(lines: list[str], total: int) -> list[str]:
    """Returns the first lines of a list of `total`, and one that counts the others."""
    rest = total - len(lines)
    return [*lines, f"And {rest:,} more."] if rest else lines


def inert(text: str) -> str:
    """Returns the text as one short line that holds no tag, link or mention, wherever a webhook passes it on to."""
    line = "".join(character if character.isprintable() else " " for character in text)
    line = Truncator(" ".join(line.split())).chars(MAX_LINE_LENGTH)
    line = re.sub(r"<(?! )", "‹", line)
    line = re.sub(r"(?<![A-Za-z0-9])@", "(at)", line)
    line = re.sub(r"\b(www)\.", r"\1[.]", line, flags=re.IGNORECASE)
    return line.replace("](", "] (").replace("://", "[:]//")
