"""The form that asks which queue an application would be placed in."""

from scheduler_ui.clusters.forms.submission import SubmissionForm as PlacementForm

__all__ = ["PlacementForm"]
