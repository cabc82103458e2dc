"""`scheduler-ui plan`, on this machine's database."""

from argparse import Namespace
from types import ModuleType
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, CommandParser

from scheduler_ui.cli import plan
from scheduler_ui.cli.base import ProductCommand
from scheduler_ui.cli.target import CommandFailed
from scheduler_ui.cli.terminal import escape_controls
from scheduler_ui.clusters.management.local_target import LocalTarget


class Command(ProductCommand):
    help = plan.HELP
    flow: ModuleType = plan

    def add_arguments(self, parser: CommandParser) -> None:
        self.flow.add_arguments(parser)

    def handle(self, **options: Any) -> None:
        try:
            self.flow.run(LocalTarget(options["name"]), Namespace(**options))
        except CommandFailed as failure:
            raise CommandError(escape_controls(str(failure)), returncode=failure.status) from None
        except PermissionDenied as denial:
            raise CommandError(denial) from None
