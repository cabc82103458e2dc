"""Applies random edits to a real ResourceManager, and compares each result with our prediction.

Run it as `python -m benchmarks.random_edits`. It prints each disagreement, and exits with 1 if there was one.
"""

import argparse
import os
import sys

import django
from django.core.management import call_command


def main() -> int:
    os.environ.pop("DATABASE_URL", None)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # A scratch database.
    django.setup()
    from tests.support.random_edits import STYLES, run  # It imports models, so Django must be set up first.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--mode", choices=STYLES, default="weight", help="3.3 has only percent and absolute")
    parser.add_argument("--release", default="3.5.0")
    options = parser.parse_args()
    call_command("migrate", verbosity=0)
    tally, wrong = run(**vars(options))
    counts = ", ".join(f"{count:,} {name}" for name, count in tally.items())
    print(f"{options.count - len(wrong)} of {options.count} edits as predicted: {counts}.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
