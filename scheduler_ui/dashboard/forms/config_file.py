"""The form that takes a whole config."""

from scheduler_ui.clusters.forms.config_file import ConfigFileForm

__all__ = ["ConfigFileForm"]
