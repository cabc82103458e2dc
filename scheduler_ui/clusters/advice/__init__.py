"""Advice for waiting and rejected applications that needs the stored cluster. Start at `fixes.py`."""
