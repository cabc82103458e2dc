"""Prepares the diff between two versions for a page."""

from typing import NamedTuple

from scheduler_ui.clusters.changes.diff import diff, settings_diff
from scheduler_ui.clusters.models import ConfigVersion

MAX_LINES = 300
MAX_LINE_LENGTH = 300
CSS_CLASSES = {"+": "added", "-": "removed", "@": "hunk"}


class ConfigDiff(NamedTuple):
    lines: list[tuple[str, str]]  # Each line's CSS class and text.
    hidden_count: int


def build_diff(old: ConfigVersion | None, new: ConfigVersion) -> ConfigDiff:
    """Returns the first lines of the diff between two versions. With no `old`, every line counts as added."""
    if old is None:
        lines = diff("", new.config)
    elif old.author and new.author:
        lines = diff(old.config, new.config)
    else:  # One was read from the scheduler, which lays the file out in its own way.
        lines = settings_diff(new.cluster, old.config, new.config)
    return format_diff(lines)


def format_diff(lines: list[str]) -> ConfigDiff:
    """Returns the first lines of a diff, each with its CSS class."""
    shown = [(CSS_CLASSES.get(line[:1], ""), line[:MAX_LINE_LENGTH].rstrip("\r\n")) for line in lines[:MAX_LINES]]
    return ConfigDiff(shown, hidden_count=len(lines) - len(shown))
