"""The `demo` command."""

from typing import Any

from scheduler_ui.cli.base import ProductCommand
from scheduler_ui.dashboard.demo.examples import add_examples


class Command(ProductCommand):
    help = "Adds the example clusters, or brings their applications and history up to today."

    def handle(self, **options: Any) -> None:
        add_examples()
