"""Replays a workload under a config, in virtual time. Start at `simulation.simulate`."""
