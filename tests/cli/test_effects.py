"""How the commands word a change of sizes."""

from scheduler_ui.cli.effects import tabulate_sizes
from scheduler_ui.schedulers.model import Edit
from tests.support.changes import draft

CONFIG = """
partitions:
  - name: default
    queues:
      - name: root
        queues: [{name: etl, resources: {guaranteed: {ephemeral-storage: 3Ti, memory: 1Gi}}}]
"""


def test_storage_is_told_from_memory_and_a_small_change_is_shown(plan):
    cluster = plan(CONFIG)
    edit = Edit("set", "root.etl", "resources.guaranteed", "{memory: 1Gi, ephemeral-storage: 3073Gi}")
    (row,) = tabulate_sizes(cluster.scheduler, draft(cluster, [edit]).changes, {}).rows

    assert "1 GiB, 3 TiB disk → 1 GiB, 3.000977 TiB disk" in row
