"""Searches for the few edits of a config that cut the delay of a workload most. Start at `search.tune`."""
