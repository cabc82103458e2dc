"""Makes `python -m scheduler_ui` run the `scheduler-ui` command."""

from scheduler_ui.cli.main import main

main()
