"""Applies random edits to a real YuniKorn through a real Kubernetes API server, from a stock install on.

Run it as `python -m benchmarks.random_yunikorn_edits`. It prints each disagreement with our prediction, and exits with
1 if there was one.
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
    from tests.support.kubernetes import Install, kubernetes, yunikorn_in
    from tests.support.random_yunikorn_edits import run  # It imports models, so Django must be set up first.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=50, help="how many edits to apply; invalid ones do not count")
    options = parser.parse_args()
    call_command("migrate", verbosity=0)
    with kubernetes() as server:
        install = Install(server)
        with yunikorn_in(install) as real:
            tally, wrong = run(install, real, options.seed, options.count)
    counts = ", ".join(f"{count:,} {name}" for name, count in tally.items())
    print(f"{len(wrong)} edits not as predicted: {counts}.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
