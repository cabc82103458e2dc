"""The form that edits one queue of a config, together with its children's capacities."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from django.core.paginator import Paginator
from django.forms.utils import flatatt
from django.http import QueryDict
from django.utils.html import format_html
from django.utils.safestring import SafeString

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.schedulers.base import Field
from scheduler_ui.schedulers.model import Edit, Finding, UnusableInput

CHILDREN_PER_PAGE = 25
MAX_ONE_LINE_LENGTH = 100


class SettingInput(NamedTuple):
    """The input for one setting of one queue."""

    queue: str
    field: Field
    name: str
    saved_value: str  # What the config says.
    value: str  # What the user submitted, or else the saved value.
    findings: list[Finding]
    attributes: dict[str, str | bool]  # HTML attributes, such as its id or its label for screen readers.

    def render(self) -> SafeString:
        """Returns a text input, or a text area for a long value."""
        attributes = self.attributes | {"name": self.name, "spellcheck": "false"}
        if self.findings:
            attributes["aria-invalid"] = "true"
        if "\n" in self.value or len(self.value) > MAX_ONE_LINE_LENGTH:
            # A browser drops the first line break of a text area.
            return format_html('<textarea rows="4"{}>\n{}</textarea>', flatatt(attributes), self.value)
        return format_html('<input value="{}"{}>', self.value, flatatt(attributes))


class ChildRow(NamedTuple):
    path: str
    name: str
    inputs: list[SettingInput]


class QueueEditor:
    """Builds the inputs for the queue that the address names, and turns the submitted values into edits.

    The queue "" stands for the global settings. For a queue that the config does not list, such as an auto-created
    one, the editor shows its nearest listed ancestor.
    """

    def __init__(
        self, cluster: Cluster, config: str, findings: Sequence[Finding], query: QueryDict, submitted: QueryDict
    ) -> None:
        self.cluster = cluster
        self.scheduler = cluster.scheduler
        self.config = config
        self.findings = findings
        self.submitted = submitted
        self.partition = query.get("partition")
        self.requested_queue = query.get("queue", "root").strip()
        self.queue, self.siblings = self._find_listed_queue(self.requested_queue)
        self.parent_path, _, self.name = self.queue.rpartition(".")
        self.focused_setting = query.get("setting", "") if self.queue == self.requested_queue else ""
        self.inputs = self._build_own_inputs()

        children = self.scheduler.settings_of_children(config, self.queue, self.partition) if self.queue else {}
        self.children_page = Paginator(list(children), CHILDREN_PER_PAGE).get_page(query.get("children"))
        self.children = [self._build_child_row(path, children[path]) for path in self.children_page]

    def main_inputs(self) -> list[SettingInput]:
        """Returns the inputs that are always visible."""
        return [setting for setting in self.inputs if self._is_main(setting)]

    def more_inputs(self) -> list[SettingInput]:
        """Returns the inputs that are folded away under "More settings"."""
        return [setting for setting in self.inputs if not self._is_main(setting)]

    def edits(self) -> list[Edit]:
        """Returns the edits that the submitted form asks for."""
        inputs = list(self.inputs)
        for child in self.children:
            inputs += child.inputs
        changed = [setting for setting in inputs if setting.value != setting.saved_value]
        edits = [self._set(setting.queue, setting.field.setting, setting.value) for setting in changed]
        if other_key := self.submitted.get("key", "").strip():
            edits.append(self._set(self.queue, other_key, self.submitted.get("value", "")))
        if new_child := self.submitted.get("child", "").strip():
            edits += self._add_child(new_child)
        for path in self.submitted.getlist("remove"):
            edits.append(Edit("remove", path, partition=self.partition))
        return edits

    def _add_child(self, name: str) -> list[Edit]:
        if "." in name:
            raise UnusableInput("A queue's name cannot contain a dot. Add one level at a time.")
        path = f"{self.queue}.{name}"
        capacity_setting = self.scheduler.share_fields[0].setting
        return [
            Edit("add", path, partition=self.partition),
            self._set(path, capacity_setting, self.submitted.get("share", "")),
        ]

    def _set(self, queue: str, setting: str, value: str) -> Edit:
        return Edit("set", queue, setting, value, self.partition)

    def _is_main(self, setting: SettingInput) -> bool:
        """Returns whether a setting has a value or a finding, is the one that was linked to, or sizes the queue."""
        if setting.saved_value or setting.value or setting.findings:
            return True
        return setting.field.setting == self.focused_setting or setting.field in self.scheduler.share_fields

    def _find_listed_queue(self, requested: str) -> tuple[str, list[str]]:
        """Returns the deepest queue on the way to `requested` that the config lists, and that queue's siblings."""
        queue = "root" if requested else ""
        siblings: list[str] = []
        for path in lineage(requested)[1:]:
            children = self.scheduler.settings_of_children(self.config, queue, self.partition)
            if path not in children:
                break
            queue = path
            siblings = [child for child in children if child != path]
        return queue, siblings

    def _build_own_inputs(self) -> list[SettingInput]:
        """Returns an input for each usual setting of the queue, and for any other that the config gives it."""
        saved = self.scheduler.written_settings(self.config, self.queue, self.partition)
        fields = self._usual_fields()
        covered = {field.setting for field in fields}
        covered.add("queues")  # The table of children edits this one.
        for setting in [*saved, self.focused_setting]:
            if setting and setting not in covered:
                covered.add(setting)
                fields.append(Field(setting, label="", help=""))
        inputs = []
        for field in fields:
            html_id = f"field-{quote(field.setting, safe='')}"
            is_focused = field.setting == self.focused_setting
            inputs.append(self._build_input(self.queue, field, saved, {"id": html_id, "autofocus": is_focused}))
        return inputs

    def _usual_fields(self) -> list[Field]:
        """Returns the settings that the form offers for this queue, whether or not the config sets them."""
        scheduler = self.scheduler
        fields: list[Field] = []
        if self.parent_path:
            fields += scheduler.share_fields
        if self.queue:
            fields += scheduler.queue_fields
        auto_creation = self.cluster.queues.filter(path=self.queue).values_list("auto_creation", flat=True).first()
        if auto_creation not in (None, "off"):
            prefix = scheduler.template_prefixes["legacy" if auto_creation == "legacy" else "leaf"]
            for field in scheduler.share_fields:
                fields.append(Field(prefix + field.setting, f"{field.label} of an auto-created leaf", help=""))
        return fields

    def _build_child_row(self, path: str, saved: dict[str, str]) -> ChildRow:
        inputs = [
            self._build_input(path, field, saved, {"aria-label": f"{field.label} of {path}"})
            for field in self.scheduler.share_fields
        ]
        return ChildRow(path, path.rpartition(".")[2], inputs)

    def _build_input(
        self, queue: str, field: Field, saved: dict[str, str], attributes: dict[str, str | bool]
    ) -> SettingInput:
        name = f"{queue} {field.setting}"
        saved_value = saved.get(field.setting, "").replace("\r\n", "\n")
        value = self.submitted.get(name, saved_value).replace("\r\n", "\n")
        findings = [finding for finding in self.findings if finding.queue == queue and finding.setting == field.setting]
        return SettingInput(queue, field, name, saved_value, value, findings, attributes)
