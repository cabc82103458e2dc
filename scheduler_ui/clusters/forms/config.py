"""The forms for each part of a config: a queue, the placement rules and the global settings."""

from typing import Any

from scheduler_ui.clusters.forms.settings import SettingsForm
from scheduler_ui.clusters.forms.tables import ChildrenTable


class QueueForm(SettingsForm):
    """Edits a queue's size, settings and templates, and its children's sizes. A wildcard path has only templates."""

    def __init__(self, *args: Any, children_per_page: int = 50) -> None:
        self.children_per_page = children_per_page
        super().__init__(*args)

    def add_fields(self) -> None:
        scope = self.scope
        if self.definitions.is_listed(scope):
            self.children = ChildrenTable(self, self.children_per_page)
            if parent := scope.queue.rpartition(".")[0]:
                self.add_section("Size", self.definitions.shares(scope._replace(queue=parent)))
        for title, definitions in self.definitions.sections(scope).items():
            self.add_section(title, definitions)
        self.add_other_settings()

    def resized_queues(self) -> list[str]:
        """Returns the queues whose guarantee the user has typed."""
        guarantee = self.definitions.shares(self.scope)[0].setting
        return [edit.queue for edit in self.edits if edit.setting == guarantee]


class RulesForm(SettingsForm):
    """Edits the placement rules."""

    opens_all_sections = True

    def add_fields(self) -> None:
        self.add_section("Placement", self.definitions.placement_rules(self.scope))


class GlobalForm(SettingsForm):
    """Edits the settings that belong to no queue, apart from the placement rules."""

    opens_all_sections = True

    def add_fields(self) -> None:
        for title, definitions in self.definitions.sections(self.scope).items():
            self.add_section(title, definitions)
        self.add_other_settings(excluded=self.definitions.rule_settings)
