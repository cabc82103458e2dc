"""Tells YARN's own files from others. Every upload passes through here, so this module imports next to nothing."""

import re

# Dataproc writes `capacity-scheduler:` before a key, and Docker images write `CAPACITY-SCHEDULER.XML_`.
YARN_KEY = r"(?:[\w.-]{1,40}[:_])??(?P<key>yarn\.[^\s=]+)"
ASSIGNMENT = re.compile(rf"^(?:export )?{YARN_KEY}=(?P<value>[^\r\n]*)", re.MULTILINE)
PROPERTY_LINE = re.compile(r"^[ \t]*yarn\.[^\s=]+[ \t]*=", re.MULTILINE)
YAML_KEY = re.compile(r"^[\w-]+:(\s|$)", re.MULTILINE)


def is_own_file(text: str) -> bool:
    """Checks whether the text is XML, `key=value` lines or an environment file, and not a JSON or YAML wrapper."""
    if is_xml(text):
        return True
    if "yarn." not in text:
        return False
    first_property = PROPERTY_LINE.search(text) or ASSIGNMENT.search(text)
    # A YAML wrapper may hold such lines too, but only below one of its keys.
    return first_property is not None and not YAML_KEY.search(text, 0, first_property.start())


def is_xml(text: str) -> bool:
    return text.lstrip().startswith("<")
