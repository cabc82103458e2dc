"""Changing a config: drafts, previews, the workflow, and applying to a live scheduler."""
