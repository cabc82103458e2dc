"""The `scheduler-ui` command, and what its subcommands share."""
