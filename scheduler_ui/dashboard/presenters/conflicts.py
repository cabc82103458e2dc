"""Prepares the questions of the page that settles conflicts."""

from typing import NamedTuple

from django.http import QueryDict

from scheduler_ui.clusters.changes.diff import diff
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.dashboard.presenters.diff import ConfigDiff, format_diff
from scheduler_ui.schedulers.changes.merge import CHANGED, REMOVED, Disagreement

OUTCOMES = {REMOVED: "remove the queue", CHANGED: "keep the queue, with the changes made to it"}


class Question(NamedTuple):
    """A disagreement in words."""

    disagreement: Disagreement
    choice: str  # What the user has chosen already, if the page is shown again.
    label: str
    base: str
    mine: str
    theirs: str
    diff: ConfigDiff | None = None  # From their file to mine, if the user has to choose a whole file.


def build_questions(cluster: Cluster, disagreements: list[Disagreement], choices: QueryDict) -> list[Question]:
    return [_build_question(cluster, each, choices.get(each.id, "")) for each in disagreements]


def _build_question(cluster: Cluster, disagreement: Disagreement, choice: str) -> Question:
    values = (disagreement.base, disagreement.mine, disagreement.theirs)
    if disagreement.setting:
        definition = cluster.scheduler.definitions.find(disagreement.queue, disagreement.setting)
        base, mine, theirs = map(definition.describe, values)
        return Question(disagreement, choice, definition.label, base, mine, theirs)
    if disagreement.queue:
        return Question(disagreement, choice, "Removal", "", OUTCOMES[disagreement.mine], OUTCOMES[disagreement.theirs])
    lines = diff(disagreement.theirs, disagreement.mine)
    return Question(disagreement, choice, "The whole file", "", "the + lines", "the - lines", format_diff(lines))
