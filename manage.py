#!/usr/bin/env python
"""The same program as `scheduler-ui`, except that `check` is Django's."""

import sys

from scheduler_ui.cli.main import manage

if __name__ == "__main__":
    manage(sys.argv)
