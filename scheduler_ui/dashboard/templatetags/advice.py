"""The filters that templates get with `{% load advice %}`. Each reads the database."""

from django import template

from scheduler_ui.clusters.advice.borrowers import describe_borrowers
from scheduler_ui.clusters.advice.line import place_in_line
from scheduler_ui.clusters.advice.rejections import explain_rejection

register = template.Library()
register.filter("borrowers", describe_borrowers)
register.filter("place_in_line", place_in_line)
register.filter("why_rejected", explain_rejection)
