"""The settings of the Capacity Scheduler as forms present them. Start at `catalog`."""
