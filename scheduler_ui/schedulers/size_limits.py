"""Limits on the memory and time that one evaluation may take.

Limits on the input alone are not enough, because inputs multiply: 10,000 queues and 255 partitions fit in a small
request, and make 2.5 million results. So an engine counts its work in a `Budget` as it goes, and stops at a limit.
"""

from collections.abc import Iterable

import msgspec

from scheduler_ui.schedulers.model import Submission, UnusableInput

MAX_LENGTH = 2000  # Characters in a name, a queue's path or an ordinary value.
MAX_RESOURCE_TYPES = 64
MAX_GROUPS = 1000  # For one submission.

MAX_AMOUNTS = 300_000
MAX_SETTINGS = 1_000_000
MAX_STEPS = 30_000_000
MAX_MESSAGE_BYTES = 32 << 20
MAX_QUEUE_BYTES = 128 << 20


class LimitExceeded(UnusableInput):
    """The input is too large to evaluate."""

    def __init__(self, limit: int, unit: str) -> None:
        super().__init__(f"The config is past the limit of {limit:,} {unit}.")


def check_limit(count: int, limit: int, unit: str) -> None:
    """Raises LimitExceeded if `count` is above `limit`. `unit` says what is counted, such as "queues"."""
    if count > limit:
        raise LimitExceeded(limit, unit)


def check_submissions(submissions: Iterable[Submission]) -> None:
    """Raises LimitExceeded if a submission has too many groups, or too long a name, user, queue or group."""
    for submission in submissions:
        check_limit(len(submission.groups), MAX_GROUPS, "groups in a submission")
        names = [submission.user, submission.name, submission.queue or "", *submission.groups]
        check_limit(max(map(len, names)), MAX_LENGTH, "characters in a submission's name, user, queue or group")


class Allowance:
    """A running total that may not pass its limit."""

    def __init__(self, limit: int, unit: str) -> None:
        self.limit = limit
        self.unit = unit
        self.spent = 0

    def spend(self, count: int) -> None:
        """Adds to the total. Raises LimitExceeded if that takes it past the limit."""
        self.spent += count
        if self.spent > self.limit:
            raise LimitExceeded(self.limit, self.unit)

    def spend_json_size(self, part_of_reply: object) -> None:
        """Adds the number of bytes that the argument takes as JSON."""
        try:
            self.spend(len(msgspec.json.encode(part_of_reply)))
        except UnicodeEncodeError:
            raise UnusableInput("The config holds characters that are not text.") from None


class Budget:
    """The allowances for loading and evaluating one config.

    A step is about a microsecond of work, or one byte of text that is built and kept.
    """

    def __init__(self) -> None:
        self.amounts = Allowance(MAX_AMOUNTS, "amounts (queues × partitions × resource types)")
        self.settings = Allowance(MAX_SETTINGS, "settings in all queues, counting those that each queue inherits")
        self.steps = Allowance(MAX_STEPS, "steps of work. Use fewer queues, partitions, rules or submissions")
        self.message_bytes = Allowance(MAX_MESSAGE_BYTES, "bytes of findings and placements")
        self.queue_bytes = Allowance(MAX_QUEUE_BYTES, "bytes that describe its queues")
