"""The small languages inside queues.yaml: names, quantities, ACLs and filter patterns."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, Resources

QUEUE_NAME = re.compile(r"[a-zA-Z0-9_:#/@-]{1,64}")
QUEUE_NAME_ADVICE = "Use 1 to 64 letters, digits or _ : # / @ -"
NAMES = {
    "users": re.compile(r"[_a-zA-Z][a-zA-Z0-9:#/_.@-]*\$?"),
    "groups": re.compile(r"[_a-zA-Z][a-zA-Z0-9:_.-]*"),
}
ACL_USER = re.compile(r"[_a-zA-Z][a-zA-Z0-9_.@-]*\$?")
ACL_GROUP = re.compile(r"[_a-zA-Z][a-zA-Z0-9_-]*")
PATTERN_SIGN = re.compile(r"[\^$*+?()\[{}|]")

# Go's idea of white space, which leaves out four control characters that Python's includes.
SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
WORD = re.compile(f"[^{SPACE}]+")
QUANTITY = re.compile(r"([0-9]+)[\t\n\f\r ]*([a-zA-Z]*)")
SUFFIXES = {
    "": 1,
    **{suffix: 1000**power for power, suffix in enumerate("kMGTPE", 1)},
    **{suffix + "i": 1024**power for power, suffix in enumerate("KMGTPE", 1)},
}
MAX_RESOURCE_TYPES = 200
MAX_INT64 = 2**63 - 1


def quantity(resource: str, text: str) -> int | None:
    """None where the scheduler refuses the text."""
    written = QUANTITY.fullmatch(text.strip(SPACE))
    if not written or len(digits := written[1].lstrip("0") or "0") > len(str(MAX_INT64)):
        return None
    if resource == "vcore" and written[2] == "m":
        amount = int(digits)
    elif written[2] in SUFFIXES:
        amount = int(digits) * SUFFIXES[written[2]] * (1000 if resource == "vcore" else 1)
    else:
        return None
    return amount if amount <= MAX_INT64 else None


_short_quantity = lru_cache(maxsize=4096)(quantity)  # Large configs repeat a few quantities many times.


def amounts(written: dict[str, str] | None) -> Resources:
    """The valid quantities of a map."""
    if not written:
        return {}
    if len(written) > MAX_RESOURCE_TYPES:
        raise UnusableInput(f"One setting names more than {MAX_RESOURCE_TYPES} resource types.")
    valid = {}
    for name, text in written.items():
        amount = (_short_quantity if len(name) + len(text) < 100 else quantity)(name, text)
        if amount is not None:
            valid[name] = amount
    return valid


def spell(resource: str, amount: int) -> str:
    """The shortest quantity that gives exactly this amount."""
    if resource == "vcore":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if not amount or not (resource in BYTES_PER_UNIT or resource.startswith("hugepages-")):
        return str(amount)
    return min((f"{amount // size}{suffix}" for suffix, size in SUFFIXES.items() if amount % size == 0), key=len)


class Acl(NamedTuple):
    anyone: bool
    users: list[str]
    groups: list[str]
    dropped: list[str]  # Names that the scheduler ignores.


def read_acl(text: str) -> Acl:
    user_part, _, group_part = text.partition(" ")
    if "*" in (text.strip(SPACE), user_part, group_part):
        return Acl(True, [], [], [])
    acl = Acl(False, [], [], [])
    for part, valid, kept in ((user_part, ACL_USER, acl.users), (group_part, ACL_GROUP, acl.groups)):
        for name in filter(None, part.split(",")):
            (kept if valid.fullmatch(name) else acl.dropped).append(name)
    return acl


def is_pattern(names: list[str]) -> bool:
    return len(names) == 1 and PATTERN_SIGN.search(names[0]) is not None


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> Any:
    """None where Go's regexp refuses it. RE2 has the same syntax, apart from `\\C`, and matches in linear time."""
    import re2

    options = re2.Options()
    options.log_errors = False
    if r"\C" in re.findall(r"(?s)\\Q.*?(?:\\E|$)|\\.", pattern):
        return None
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        if "pattern too large" in str(error):
            raise UnusableInput(f"The filter pattern {pattern[:80]} is too large to compile.") from None
        return None
