"""Recognises an application that the ResourceManager turned away, and puts its Java exception into plain words."""

import re

from scheduler_ui.schedulers.live import Rejection
from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.yarn.live.replies import App

# The message says enough for these causes. Most depend on the moment, so the config could not show them later.
CAUSES = {
    r"Queue (\S+) already has (\d+) applications from user (\S+) cannot": (
        "{2} was at the limit of {1} applications a user in {0}. That follows from its maximum-applications, "
        "minimum-user-limit-percent and user-limit-factor."
    ),
    r"Queue (\S+) already has (\d+) applications, cannot": (
        "{0} was at its limit of {1} applications. Raise its maximum-applications, or else its capacity."
    ),
    r"Maximum system application limit reached": "The cluster was at its limit of applications (maximum-applications).",
    r"Queue (\S+) is STOPPED": "{0} was stopped.",
    r"by user : (\S+) to specified queue : (\S+)\s+is prohibited": (
        "{1} is an auto-created queue that takes only the applications which a queue mapping sends there. "
        "None did so for {0}."
    ),
}
OTHER_REJECTIONS = re.compile(
    r"submitted by user|does not have permission to submit|cannot submit applications|Failed to (?:place|submit)"
    r"|Could not auto.create",
    re.IGNORECASE,
)
MAX_SEARCHED_LENGTH = 2000


def find_rejection(app: App) -> Rejection | None:
    if app.state != "FAILED" or app.launch_time > 0:
        return None
    submission = Submission(app.user, queue=app.queue, name=app.name)
    diagnostics = app.diagnostics[:MAX_SEARCHED_LENGTH]
    for pattern, cause in CAUSES.items():
        if found := re.search(pattern, diagnostics):
            return Rejection(submission, cause.format(*found.groups()))
    return Rejection(submission, unreported="groups") if OTHER_REJECTIONS.search(diagnostics) else None
