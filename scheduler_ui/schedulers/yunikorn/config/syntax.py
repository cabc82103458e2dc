"""Parses the values inside queues.yaml: names, quantities, ACLs and filter patterns."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, Resources

QUEUE_NAME = re.compile(r"[a-zA-Z0-9_:#/@-]{1,64}")
QUEUE_NAME_ADVICE = "Use 1 to 64 letters, digits or _ : # / @ -"
NAME_PATTERNS = {  # For the names in limits and filters.
    "users": re.compile(r"[_a-zA-Z][a-zA-Z0-9:#/_.@-]*\$?"),
    "groups": re.compile(r"[_a-zA-Z][a-zA-Z0-9:_.-]*"),
}
ACL_USER = re.compile(r"[_a-zA-Z][a-zA-Z0-9_.@-]*\$?")
ACL_GROUP = re.compile(r"[_a-zA-Z][a-zA-Z0-9_-]*")
PATTERN_SIGN = re.compile(r"[\^$*+?()\[{}|]")
PATTERN_ESCAPE = re.compile(r"\\Q.*?(?:\\E|$)|\\.", re.DOTALL)

# White space in Go. Python's has four more control characters.
SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
WORD = re.compile(f"[^{SPACE}]+")
QUANTITY = re.compile(r"(?P<digits>[0-9]+)[\t\n\f\r ]*(?P<suffix>[a-zA-Z]*)")
SUFFIXES = {
    "": 1,
    **{suffix: 1000**power for power, suffix in enumerate("kMGTPE", 1)},
    **{suffix + "i": 1024**power for power, suffix in enumerate("KMGTPE", 1)},
}
MAX_RESOURCE_TYPES = 200
MAX_PATTERNS = 256
MAX_PATTERN_BYTES = 2 << 20  # For one compiled pattern, with the states that RE2 caches for it.
MAX_INT64 = 2**63 - 1


def parse_quantity(resource: str, text: str) -> int | None:
    """Returns the amount that text such as `10Gi` or `500m` stands for, or None if the scheduler refuses the text."""
    match = QUANTITY.fullmatch(text.strip(SPACE))
    if not match:
        return None
    digits = match["digits"].lstrip("0") or "0"
    suffix = match["suffix"]
    if len(digits) > len(str(MAX_INT64)):
        return None
    if resource == "vcore" and suffix == "m":
        amount = int(digits)
    elif suffix in SUFFIXES:
        amount = int(digits) * SUFFIXES[suffix] * (1000 if resource == "vcore" else 1)
    else:
        return None
    return amount if amount <= MAX_INT64 else None


_parse_quantity_cached = lru_cache(maxsize=4096)(parse_quantity)  # Large configs repeat a few quantities many times.


def parse_quantities(written: dict[str, str] | None) -> Resources:
    """Returns the amounts of a map such as `{memory: 10Gi}`, leaving out invalid quantities."""
    if not written:
        return {}
    if len(written) > MAX_RESOURCE_TYPES:
        raise UnusableInput(f"One setting names more than {MAX_RESOURCE_TYPES} resource types.")
    valid = {}
    for name, text in written.items():
        amount = _parse_quantity_cached(name, text)
        if amount is not None:
            valid[name] = amount
    return valid


def format_quantity(resource: str, amount: int) -> str:
    """Returns the shortest quantity that gives exactly this amount, such as `10Gi`."""
    if resource == "vcore":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    is_bytes = resource in BYTES_PER_UNIT or resource.startswith("hugepages-")
    if not amount or not is_bytes:
        return str(amount)
    exact = [f"{amount // size}{suffix}" for suffix, size in SUFFIXES.items() if amount % size == 0]
    return min(exact, key=len)


def format_quantities(resources: Resources) -> dict[str, str]:
    """Formats amounts as a config would write them, such as `64Gi`."""
    return {name: format_quantity(name, amount) for name, amount in resources.items()}


class Acl(NamedTuple):
    """Those whom a `submitacl` or an `adminacl` admits."""

    anyone: bool
    users: list[str]
    groups: list[str]
    ignored: list[str]  # Invalid names, which the scheduler skips.


def parse_acl(text: str) -> Acl:
    """Parses users, one space and groups, such as `ana,bo etl`. A `*` in either part admits everyone."""
    user_part, _, group_part = text.partition(" ")
    if "*" in (text.strip(SPACE), user_part, group_part):
        return Acl(anyone=True, users=[], groups=[], ignored=[])
    acl = Acl(anyone=False, users=[], groups=[], ignored=[])
    for part, valid_name, names in ((user_part, ACL_USER, acl.users), (group_part, ACL_GROUP, acl.groups)):
        for name in part.split(","):
            if valid_name.fullmatch(name):
                names.append(name)
            elif name:
                acl.ignored.append(name)
    return acl


def is_pattern(names: list[str]) -> bool:
    """Checks whether the scheduler reads a filter's list as a regular expression: one entry with a special sign."""
    return len(names) == 1 and PATTERN_SIGN.search(names[0]) is not None


@lru_cache(maxsize=MAX_PATTERNS)
def compile_pattern(pattern: str) -> Any:
    """Compiles a filter's pattern, or returns None if Go would refuse it.

    RE2 has the same syntax as Go, apart from `\\C`, and matches in linear time.
    """
    import re2  # Few configs have a pattern, so `check` does not wait for this.

    options = re2.Options()
    options.log_errors = False
    options.max_mem = MAX_PATTERN_BYTES
    if r"\C" in PATTERN_ESCAPE.findall(pattern):
        return None
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        if "pattern too large" in str(error):
            raise UnusableInput(f"The filter pattern {pattern[:80]} is too large to compile.") from None
        return None
