"""Explains why a YuniKorn application waits. Start at `explain.py`."""
