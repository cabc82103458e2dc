"""Breaks every part of a scaled-out site at random moments, then checks that nothing was lost.

Usage: python -m benchmarks.faults [--faults 36] [--seed 1]
"""

import argparse
import tempfile
from pathlib import Path

from tests.support.churn import Yarn, YuniKorn
from tests.support.faults import inject_faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=36)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="faults-"))
    print(f"Logs are in {folder}.", flush=True)
    counts = inject_faults(folder, options.faults, options.seed, [Yarn, YuniKorn], pause=8)
    for name, number in sorted(counts.items()):
        print(f"{number:8,}  {name}")
    print("The mirrors equal the schedulers, every accepted edit is computed, and no reader saw half of a sync.")


if __name__ == "__main__":
    main()
