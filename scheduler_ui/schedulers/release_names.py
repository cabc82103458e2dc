"""Checks and parses a scheduler's version, such as 3.3.6."""

import re

from scheduler_ui.schedulers.model import UnusableInput

VERSION = re.compile(r"v?[1-9][0-9]?\.[0-9]{1,3}([.+-][\w.+-]{1,60})?", re.ASCII)


def require_release(text: str) -> None:
    """Raises `UnusableInput` unless the text is a version such as `3.3.6` or `3.3.6-amzn-3`, or is empty."""
    if text and not VERSION.fullmatch(text):
        raise UnusableInput(f'"{text[:100]}" is no release. Write the scheduler\'s version, such as 3.3.6.')


def parse_version(release: str, unknown: tuple[int, int]) -> tuple[int, int]:
    """Returns the major and minor number of a release such as "3.4.1", or `unknown` if it has none."""
    numbers = re.match(r"v?([1-9][0-9]?)\.([0-9]{1,3})", release)
    return (int(numbers[1]), int(numbers[2])) if numbers else unknown
