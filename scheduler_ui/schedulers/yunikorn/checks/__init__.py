"""Checks that give errors and warnings about a loaded config."""
