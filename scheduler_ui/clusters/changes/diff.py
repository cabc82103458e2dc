"""Shows how the texts of two configs differ."""

import difflib

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.model import UnusableInput


def diff(old: str, new: str) -> list[str]:
    """Returns the lines of a unified diff, without the two that name the files."""
    return list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]


def settings_diff(cluster: Cluster, old: str, new: str) -> list[str]:
    """Returns one line for each property that is removed or added, whatever the order and layout of the files.

    Falls back to `diff` for a config that does not parse, or that is not a list of properties.
    """
    try:
        old_lines = _property_lines(cluster, old)
        new_lines = _property_lines(cluster, new)
    except UnusableInput:
        return diff(old, new)
    changed = sorted(old_lines ^ new_lines, key=lambda line: (line.partition("=")[0], line in new_lines))
    return [f"+{line}" if line in new_lines else f"-{line}" for line in changed]


def _property_lines(cluster: Cluster, config: str) -> set[str]:
    # Through XML, since a config that is `key=value` lines already would be exported with its own layout.
    xml = cluster.scheduler.export(config, "xml").text
    return set(cluster.scheduler.export(xml, "properties").text.splitlines())
