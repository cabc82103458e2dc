"""The HTTP API: our own in `v1`, and copies of the schedulers' REST protocols."""
