"""Parses access control lists, which say who may submit to a queue and at what priority."""

import re
from typing import NamedTuple

from scheduler_ui.schedulers.yarn.config.java import parse_decimal, split, split_list, trim

# The right that each ACL setting gives. Either right lets a user submit.
RIGHTS = {"acl_submit_applications": "submit", "acl_administer_queue": "administer"}


class Acl(NamedTuple):
    anyone: bool = False
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    def admits(self, user: str, groups: list[str]) -> bool:
        return self.anyone or user in self.users or not set(groups).isdisjoint(self.groups)


class PriorityAcl(NamedTuple):
    """One bracketed entry of `acl_application_max_priority`."""

    acl: Acl
    max_priority: int
    default_priority: int


def parse_acl(text: str) -> Acl:
    """Parses an ACL such as `ana,bo etl`: users, then a space, then groups."""
    users, _, groups = text.partition(" ")
    anyone = "*" in (trim(users), trim(groups))
    return Acl(anyone, tuple(split_list(users)), tuple(split_list(groups)))


def parse_priority_acls(text: str) -> list[PriorityAcl]:
    """Parses the value of `acl_application_max_priority`."""
    entries = re.findall(r"\[([^\]]+)", text)
    try:
        return [parse_priority_entry(entry) for entry in entries if trim(entry)]
    except (ValueError, KeyError):
        raise ValueError("Write groups such as [user=ana group=etl max_priority=5 default_priority=2]") from None


def parse_priority_entry(text: str) -> PriorityAcl:
    """Parses one entry of a priority ACL, such as `user=ana max_priority=5`."""
    members = []
    priorities = {"default_priority": 0}
    for word in trim(text).split(" "):
        pieces = split(word, "=")
        if len(pieces) < 2:
            continue
        name = trim(pieces[0]).lower()
        if name in ("user", "group"):
            members.append(trim(pieces[1]))
        elif name in ("max_priority", "default_priority"):
            priorities[name] = parse_decimal(pieces[1])
        else:
            raise ValueError(name)
    if not members:
        raise ValueError(text)
    # The scheduler takes the first list as users and the second as groups, whatever each is called.
    acl = parse_acl(" ".join(members[:2]))
    return PriorityAcl(acl, priorities["max_priority"], max(priorities["default_priority"], 0))
