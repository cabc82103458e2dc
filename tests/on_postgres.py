"""Runs a command with DATABASE_URL naming a new PostgreSQL server: `python -m tests.on_postgres make test`."""

import os
import subprocess
import sys

from tests.support.site import postgres

if __name__ == "__main__":
    with postgres() as url:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"DATABASE_URL": url}))
