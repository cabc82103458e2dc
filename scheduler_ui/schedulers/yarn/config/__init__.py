"""Reading and editing the text of a Capacity Scheduler config."""
