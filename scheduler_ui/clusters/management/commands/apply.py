"""`scheduler-ui apply`, on this machine's database."""

from scheduler_ui.cli import apply
from scheduler_ui.clusters.management.commands import plan


class Command(plan.Command):
    help = apply.HELP
    flow = apply
