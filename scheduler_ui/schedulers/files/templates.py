"""Recognises a template that has not been rendered, such as one for Ansible, Helm or Terraform."""

import re

from scheduler_ui.schedulers.model import UnusableInput

# Each pattern is bounded or ends at the end of the text, so that a search takes linear time.
PROSE = r"<!--(?s:.*?)(?:-->|\Z)|<description>(?s:.*?)(?:</description>|\Z)|#(?<!\S#).*+"
STATEMENTS = {
    r"\{%[-+]? *+[a-z]": "Jinja",
    r"\{\{-? *+(?:if|range|with|include|define)\b": "Helm",
    r"<%[-= ]": "Ruby (ERB)",
    r"%\{~? *+(?:if|for) ": "Terraform",
    r'^(?:locals|terraform|(?:resource|data|module|variable)(?: "[\w-]++")++) *+\{': "Terraform",
}
# `${{ ... }}` is left out. It belongs to GitHub's workflows, which are YAML as they are.
VALUES = {r"\{\{(?<!\$\{\{)[^{}\n]{1,200}+\}\}": "Jinja or Helm"}
# Hadoop has variables of this form too, so they alone do not make a template.
DOLLAR_VALUES = {r"\$\{[A-Za-z_][^{}\n]{0,200}+\}": "Terraform or shell"}
SIGNS = ("{{", "{%", "<%", "%{", "${", '" {', "locals {", "terraform {")
ANY_MARKER = STATEMENTS | VALUES


class UnrenderedTemplate(UnusableInput):
    """A file that is a template for a config, and not the config itself."""


def require_rendered(text: str, markers: dict[str, str] = ANY_MARKER, current: str = "") -> None:
    """Raises `UnrenderedTemplate` if the text has one of the markers, apart from in comments and descriptions.

    `markers` gives the template language of each pattern. A marker that the `current` config has too is plain text.
    """
    if not any(sign in text for sign in SIGNS if sign[-1] in text):  # One character is far quicker to look for.
        return
    pattern = "|".join([PROSE, *(f"({marker})" for marker in markers)])
    languages = list(markers.values())
    for match in re.finditer(pattern, text, re.MULTILINE):
        if match.lastindex and match[0] not in current:
            raise UnrenderedTemplate(
                f"This is a {languages[match.lastindex - 1]} template, not a config. Render it, and give the result."
            )
