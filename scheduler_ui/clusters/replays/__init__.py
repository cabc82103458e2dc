"""Replays what a cluster ran, under another config, in the background."""
