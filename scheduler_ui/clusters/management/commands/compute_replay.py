"""The `compute_replay` command, which a worker starts for each replay."""

import os
import threading
from typing import Any

from django.core.management import BaseCommand, CommandParser

from scheduler_ui.clusters.models import Replay
from scheduler_ui.clusters.replays.computing import compute

CHECK_INTERVAL_SECONDS = 0.25


class Command(BaseCommand):
    help = "Computes a replay that its parent has leased. It ends with its parent, or once the replay is cancelled."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("replay_id", type=int)
        parser.add_argument("lease")

    def handle(self, *, replay_id: int, lease: str, **options: Any) -> None:
        parent = os.getppid()
        replay = Replay.objects.filter(pk=replay_id, lease=lease).first()
        if replay is None:
            return
        computing = threading.Thread(target=compute, args=(replay,), daemon=True)
        computing.start()
        while computing.is_alive() and os.getppid() == parent and Replay.objects.held_as(replay).exists():
            computing.join(CHECK_INTERVAL_SECONDS)
        os._exit(0)  # Does not wait for the thread. The simulator's processes end with this one.
