"""The fields that edit one queue of a config, together with its children's shares."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from django.core.paginator import Paginator
from django.http import QueryDict

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.schedulers.base import Field
from scheduler_ui.schedulers.model import Edit, Finding, UnusableInput

CHILDREN_PER_PAGE = 25


class Entry(NamedTuple):
    queue: str
    field: Field
    written: str
    typed: str
    findings: list[Finding]

    @property
    def name(self) -> str:
        return f"{self.queue} {self.field.setting}"

    @property
    def is_long(self) -> bool:
        return "\n" in self.typed or len(self.typed) > 100


class Editor:
    """`queue` is "" for the global settings. An auto-created queue is edited through the ancestor that makes it."""

    def __init__(
        self, cluster: Cluster, config: str, findings: Sequence[Finding], query: QueryDict, typed: QueryDict
    ) -> None:
        self.cluster, self.scheduler, self.config = cluster, cluster.scheduler, config
        self.findings, self.typed = findings, typed
        self.partition = query.get("partition")
        self.asked = query.get("queue", "root").strip()
        self.queue, self.siblings = self.nearest_listed(self.asked)
        self.name = self.queue.rpartition(".")[2]
        self.focus = query.get("setting", "") if self.queue == self.asked else ""
        self.settings = self.own_entries()
        children = self.scheduler.children(config, self.queue, self.partition) if self.queue else {}
        self.page = Paginator(list(children), CHILDREN_PER_PAGE).get_page(query.get("children"))
        shares = self.scheduler.share_fields
        self.children = [
            (path, path.rpartition(".")[2], [self.entry(path, field, children[path]) for field in shares])
            for path in self.page
        ]

    def groups(self) -> list[tuple[bool, list[Entry]]]:
        """The settings in use or in question, then those that are not set."""
        shares = self.scheduler.share_fields

        def is_unset(entry: Entry) -> bool:
            in_question = entry.findings or entry.field.setting == self.focus or entry.field in shares
            return not (entry.written or entry.typed or in_question)

        return [(unset, [entry for entry in self.settings if is_unset(entry) == unset]) for unset in (False, True)]

    def nearest_listed(self, asked: str) -> tuple[str, list[str]]:
        queue, siblings = "root" if asked else "", []
        for path in lineage(asked)[1:]:
            children = self.scheduler.children(self.config, queue, self.partition)
            if path not in children:
                break
            queue, siblings = path, [child for child in children if child != path]
        return queue, siblings

    def own_entries(self) -> list[Entry]:
        scheduler, written = self.scheduler, self.scheduler.written(self.config, self.queue, self.partition)
        fields = [
            *(scheduler.share_fields if "." in self.queue else ()),
            *(scheduler.queue_fields if self.queue else ()),
        ]
        creation = self.cluster.queues.filter(path=self.queue).values_list("auto_creation", flat=True).first()
        if creation not in (None, "off"):
            prefix = scheduler.template_prefixes["legacy" if creation == "legacy" else "leaf"]
            fields += [Field(prefix + f.setting, f"{f.label} of a new leaf", "") for f in scheduler.share_fields]
        named = {"", "queues", *(field.setting for field in fields)}  # The table of children stands for `queues`.
        fields += [Field(name, "", "") for name in dict.fromkeys([*written, self.focus]) if name not in named]
        return [self.entry(self.queue, field, written) for field in fields]

    def entry(self, queue: str, field: Field, written: dict[str, str]) -> Entry:
        findings = [each for each in self.findings if (each.queue, each.setting) == (queue, field.setting)]
        entry = Entry(queue, field, written.get(field.setting, "").replace("\r\n", "\n"), "", findings)
        return entry._replace(typed=self.typed.get(entry.name, entry.written).replace("\r\n", "\n"))

    def edits(self) -> list[Edit]:
        """What the submitted form changes."""
        entries = [*self.settings, *(entry for _, _, row in self.children for entry in row)]
        edits = [
            self.edit("set", each.queue, each.field.setting, each.typed)
            for each in entries
            if each.typed != each.written
        ]
        if key := self.typed.get("key", "").strip():
            edits.append(self.edit("set", self.queue, key, self.typed.get("value", "")))
        if name := self.typed.get("child", "").strip():
            if "." in name:
                raise UnusableInput("A queue's name has no dot. Add one level at a time.")
            path, setting = f"{self.queue}.{name}", self.scheduler.share_fields[0].setting
            edits += [self.edit("add", path), self.edit("set", path, setting, self.typed.get("share", ""))]
        return edits + [self.edit("remove", path) for path in self.typed.getlist("remove")]

    def edit(self, action: Literal["set", "add", "remove"], queue: str, setting: str = "", value: str = "") -> Edit:
        return Edit(action, queue, setting, value, self.partition)
