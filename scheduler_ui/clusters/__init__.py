"""Clusters and all that we store of them: configs, queues, applications and history."""
