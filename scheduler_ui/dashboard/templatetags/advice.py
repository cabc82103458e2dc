"""The filters that templates get with `{% load advice %}`. Each reads the database."""

from django import template

from scheduler_ui.clusters.advice.borrowers import describe_borrowers
from scheduler_ui.clusters.advice.line import place_in_line
from scheduler_ui.clusters.advice.rejections import explain_rejection
from scheduler_ui.dashboard.presenters.fix import describe_fix

register = template.Library()
register.filter("borrowers", describe_borrowers)
register.filter("fix_in_words", describe_fix)
register.filter("place_in_line", place_in_line)
register.filter("why_rejected", explain_rejection)
