"""The code of each kind of finding. Users write these in their CI, so a code never changes its name or meaning.

docs/checking.md says what each one means.
"""

from collections.abc import Iterable
from typing import Literal, get_args

from scheduler_ui.schedulers.findings import format_suggestion
from scheduler_ui.schedulers.model import UnusableInput

ErrorCode = Literal[
    "above-maximum",
    "capacity-sum",
    "invalid-label",
    "invalid-limit",
    "invalid-placement-rule",
    "invalid-queue",
    "invalid-value",
    "mixed-capacities",
    "refresh-refused",
    "unknown-key",
    "unreadable",
    "unsupported-by-release",
]
WarningCode = Literal[
    "acls-off",
    "already-running",
    "am-share-in-percent",
    "assumed-release",
    "auto-creation-fails",
    "capacity-above-maximum",
    "children-without-guarantees",
    "closed-queue",
    "cluster-too-small",
    "default-label-without-share",
    "drift",
    "ineffective-acl",
    "ineffective-setting",
    "ldap-resolver",
    "lone-user-limit",
    "managed-config",
    "misread-acl",
    "misread-value",
    "needs-newer-release",
    "needs-restart",
    "no-cores",
    "no-default-partition",
    "no-guarantee",
    "no-queues",
    "not-checked",
    "odd-queue-name",
    "one-application-at-a-time",
    "other-scheduler",
    "oversubscribed",
    "queue-removed",
    "refresh-will-fail",
    "repeated-key",
    "runs-nothing",
    "stays-stopped",
    "unknown-setting",
    "unlisted-queue",
    "unread-config",
    "unset-variable",
    "unusable-placement-rule",
    "vcores-not-enforced",
]
Code = ErrorCode | WarningCode

ERROR_CODES: tuple[str, ...] = get_args(ErrorCode)
WARNING_CODES: tuple[str, ...] = get_args(WarningCode)


def require_warning_codes(codes: Iterable[str]) -> None:
    """Raises `UnusableInput` unless each is the code of a warning, which is all that can be ignored."""
    for code in codes:
        if code in ERROR_CODES:
            raise UnusableInput(f"{code} is the code of an error, and only warnings can be ignored.")
        if code not in WARNING_CODES:
            advice = format_suggestion(code.lower(), WARNING_CODES) or f" The codes are {', '.join(WARNING_CODES)}."
            raise UnusableInput(f'No warning has the code "{code[:100]}".{advice}')
