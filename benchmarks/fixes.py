"""Makes stuck applications on a real scheduler, applies their fixes there, and counts how many go on.

Run it as `python -m benchmarks.fixes yarn` or `yunikorn`. It exits with 1 if a fix is refused, or if under
98% of the number asked for go on. One for which we find no fix is a failure, unless no config could help it.
"""

import argparse
import os
import sys
from collections import Counter

import django
from django.core.management import call_command

REQUIRED_SHARE = 0.98


def main() -> int:
    os.environ.pop("DATABASE_URL", None)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # A scratch database.
    django.setup()
    from tests.support.stuck import STYLES, Tally, run  # It imports models, so Django must be set up first.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", choices=["yarn", "yunikorn", *STYLES], help="or one style of its config")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=300, help="how many stuck applications to try")
    options = parser.parse_args()
    call_command("migrate", verbosity=0)
    styles = [style for style in STYLES if style.startswith(options.scheduler)]
    count_per_style = options.count // len(styles)
    if count_per_style < 1:
        parser.error(f"--count must be at least {len(styles)}, one for each style of config.")
    tally = Tally()
    for style in styles:
        run(style, options.seed, count_per_style, tally)

    print(f"{len(tally.freed)} of {tally.total} went on, and {len(tally.refused)} fixes were refused.")
    print("Their reasons:", dict(Counter(application["waiting"]["reason"] for application in tally.fixed)))
    print("Edits in a fix:", dict(Counter(len(application["waiting"]["fix"]) for application in tally.fixed)))
    print(f"{len(tally.without_fix)} of the failures had no fix:")
    for application in tally.without_fix:
        print(f"  {application['queue']}: {application['waiting']['no_fix'] or application['waiting']['message']}")
    print(f"{len(tally.beyond_config)} more were held by an annotation, which no config can change.")
    return bool(tally.refused) or len(tally.freed) < REQUIRED_SHARE * count_per_style * len(styles)


if __name__ == "__main__":
    sys.exit(main())
