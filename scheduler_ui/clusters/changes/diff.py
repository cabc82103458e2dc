"""Shows how the texts of two configs differ."""

import difflib


def diff(old: str, new: str) -> list[str]:
    """Returns the lines of a unified diff, without the two that name the files."""
    return list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]
