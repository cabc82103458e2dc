"""Access control lists: who may submit, and at what priority."""

import re
from typing import NamedTuple

from scheduler_ui.schedulers.yarn.config.java import items, parse_decimal, split, trim

RIGHTS = {"acl_submit_applications": "submit", "acl_administer_queue": "administer"}  # Either lets one submit.


class Acl(NamedTuple):
    anyone: bool = False
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    def admits(self, user: str, groups: list[str]) -> bool:
        return self.anyone or user in self.users or any(group in self.groups for group in groups)


class PriorityGrant(NamedTuple):
    acl: Acl
    maximum: int
    default: int


def parse_acl(text: str) -> Acl:
    users, _, groups = text.partition(" ")
    return Acl("*" in (trim(users), trim(groups)), tuple(items(users)), tuple(items(groups)))


def parse_priority_acl(text: str) -> list[PriorityGrant]:
    try:
        return [priority_grant(group) for group in re.findall(r"\[([^\]]+)", text) if trim(group)]
    except (ValueError, KeyError):
        raise ValueError("Write groups such as [user=ana group=etl max_priority=5 default_priority=2]") from None


def priority_grant(text: str) -> PriorityGrant:
    members, priorities = [], {"default_priority": 0}
    for name, value, *_ in (pair for word in trim(text).split(" ") if len(pair := split(word, "=")) > 1):
        name = trim(name).lower()
        if name in ("user", "group"):
            members.append(trim(value))  # The first counts as users and the second as groups, whatever its name.
        elif name in ("max_priority", "default_priority"):
            priorities[name] = parse_decimal(value)
        else:
            raise ValueError(name)
    if not members:
        raise ValueError(text)
    acl = parse_acl(" ".join(members[:2]))
    return PriorityGrant(acl, priorities["max_priority"], max(priorities["default_priority"], 0))
