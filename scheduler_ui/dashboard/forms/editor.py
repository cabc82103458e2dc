"""The editor on a draft's page: which tab the address asks for, its forms, and the text that submitting them gives."""

from functools import partial

from django.contrib import messages
from django.http import HttpRequest

from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.changes.preview import predict
from scheduler_ui.clusters.forms.config import GlobalForm, QueueForm, RulesForm
from scheduler_ui.clusters.forms.config_file import ConfigFileForm
from scheduler_ui.clusters.forms.findings import note_findings
from scheduler_ui.clusters.forms.settings import SettingsForm
from scheduler_ui.clusters.models import ConfigVersion
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.models.version import digest_of
from scheduler_ui.dashboard.forms.drafts import ResizeForm
from scheduler_ui.schedulers.definitions import Scope
from scheduler_ui.schedulers.model import MAX_DEPTH, Finding, UnusableInput


class Editor:
    """The forms for the text `shown`, which after a POST is the one that the user's page showed.

    `tab` is queue, rules, global or file. A config that does not parse can only be edited as a whole file.
    """

    def __init__(self, request: HttpRequest, draft: ConfigVersion, shown: str) -> None:
        self.request = request
        self.draft = draft
        self.cluster = draft.cluster
        self.shown = shown
        self.digest = digest_of(shown)
        self.data = request.POST if request.method == "POST" else None
        self.requested_queue = request.GET.get("queue", "root").strip()
        self.tab = self.choose_tab()
        try:
            self.form = self.build_form()
        except UnusableInput:
            self.tab = "file"
            self.form = None
        self.resize_form = ResizeForm(self.form) if isinstance(self.form, QueueForm) else None
        self.file_form = ConfigFileForm(self.data, request.FILES or None, initial={"text": shown})
        if self.form and shown == draft.config:
            note_findings(self.form, draft.findings)

    @property
    def queue_name(self) -> str:
        return self.form.scope.queue.rpartition(".")[2] if self.form else ""

    def choose_tab(self) -> str:
        query = self.request.GET
        if "file" in query or "text" in self.request.POST or self.request.FILES:
            return "file"
        if self.requested_queue:
            return "queue"
        links_to_rules = query.get("setting") in self.cluster.scheduler.definitions.rule_settings
        return "rules" if "rules" in query or links_to_rules else "global"

    def build_form(self) -> SettingsForm | None:
        if self.tab == "file":
            return None
        form_class = {"queue": QueueForm, "rules": RulesForm, "global": GlobalForm}[self.tab]
        queue = self.find_queue()
        query = self.request.GET.dict()
        if queue != self.requested_queue:
            query.pop("setting", None)
        return form_class(self.cluster, self.shown, queue, query, self.data)

    def find_queue(self) -> str:
        """Returns the requested queue or wildcard path. For one that is auto-created, returns its listed ancestor."""
        definitions = self.cluster.scheduler.definitions
        if not self.requested_queue:
            return ""
        for path in reversed(lineage(self.requested_queue)[:MAX_DEPTH]):
            for partition in definitions.partitions_of(self.shown, path, ()):
                scope = Scope(self.shown, path, partition)
                if definitions.is_listed(scope) or (path.endswith("*") and definitions.can_hold_template(scope)):
                    return path
        return "root"

    def edited_config(self) -> str | None:
        """Returns the shown text with all that the user typed and clicked, or None if a field has an error."""
        config = self.read_settings(self.form) if self.form else self.read_file()
        if config is not None and "fix" in self.request.POST:
            return self.fix(config, self.request.POST["fix"])
        return config

    def read_settings(self, form: SettingsForm) -> str | None:
        if not form.is_valid():
            return None
        if self.resize_form is None:
            return form.edited
        config = self.resize_form.apply_to(form.edited) if self.resize_form.is_valid() else None
        return None if self.resize_form.errors else config

    def read_file(self) -> str | None:
        if not self.file_form.is_valid():
            return None
        text: str = self.file_form.cleaned_data["config"]
        if text == self.shown:
            return text
        try:
            return drafts.read_config(self.cluster, text, partial(messages.warning, self.request), over=self.shown)
        except UnusableInput as error:
            self.file_form.add_error("text", str(error))
            return None

    def just_resized(self) -> list[str]:
        """Returns the queues whose guarantee the user typed last: in this request, or else in an earlier one."""
        typed_now = self.form.resized_queues() if isinstance(self.form, QueueForm) else []
        return typed_now or self.request.GET.getlist("resized")

    def fix(self, config: str, message: str) -> str:
        """Returns the config with the fix of the finding that had this message, if it still has such a finding."""
        clicked = [finding for finding in self.findings_of(self.shown) if finding.message == message]
        if clicked and config != self.shown:
            clicked = [finding for finding in self.findings_of(config) if _is_same_fault(finding, clicked[0])]
        if not clicked:
            return config
        scheduler = self.cluster.scheduler
        kept_queues = self.just_resized() or self.draft.changed_queues
        return scheduler.edit(config, scheduler.definitions.fix(config, clicked[0], kept_queues))

    def findings_of(self, config: str) -> list[Finding]:
        if config == self.draft.config:
            return self.draft.findings
        _, evaluation = predict(self.cluster, config, self.draft.base_config)
        return evaluation.findings


def _is_same_fault(one: Finding, other: Finding) -> bool:
    """Returns whether two findings are about the same thing, though their numbers may differ."""
    return (one.code, one.queue, one.setting) == (other.code, other.queue, other.setting)
