"""A seeded sample of stuck applications, each of which goes on once its fix is in force on the real scheduler.

`python -m benchmarks.fixes` runs hundreds, in every style of config.
"""

import pytest

from tests.support.stuck import Tally, run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("style", "count"), [("yarn-percent", 12), ("yunikorn-one-partition", 30)])
def test_every_fix_is_taken_and_frees_its_application(db, style, count):
    tally = Tally()
    run(style, seed=1, count=count, tally=tally)
    assert (len(tally.freed), tally.still_stuck, tally.refused, tally.without_fix) == (count, [], [], [])
