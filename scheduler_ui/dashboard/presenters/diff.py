"""Prepares the diff between two versions for a page."""

from typing import NamedTuple

from scheduler_ui.clusters.changes.diff import diff
from scheduler_ui.clusters.models import ConfigVersion

MAX_LINES = 300
MAX_LINE_LENGTH = 300
CSS_CLASSES = {"+": "added", "-": "removed", "@": "hunk"}


class ConfigDiff(NamedTuple):
    lines: list[tuple[str, str]]  # Each line's CSS class and text.
    hidden_count: int


def build_diff(old: ConfigVersion | None, new: ConfigVersion) -> ConfigDiff:
    """Returns the first lines of the diff between two versions. With no `old`, every line counts as added."""
    return format_diff(diff(old.config if old else "", new.config))


def format_diff(lines: list[str]) -> ConfigDiff:
    """Returns the first lines of a diff, each with its CSS class."""
    shown = [(CSS_CLASSES.get(line[:1], ""), line[:MAX_LINE_LENGTH].rstrip("\r\n")) for line in lines[:MAX_LINES]]
    return ConfigDiff(shown, hidden_count=len(lines) - len(shown))
