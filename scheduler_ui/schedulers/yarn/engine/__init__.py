"""A model of the Capacity Scheduler: it loads, refreshes and sizes queues, and places applications."""
