"""Reads what people upload or type: config files, site settings and cluster sizes."""

from scheduler_ui.schedulers.files.sizes import parse_resources
from scheduler_ui.schedulers.files.text import decode
from scheduler_ui.schedulers.files.uploads import find_config, read_site

__all__ = ["decode", "find_config", "parse_resources", "read_site"]
