"""Explains why a YARN application waits. Start at `explain.py`."""
