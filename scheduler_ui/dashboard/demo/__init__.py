"""The example clusters, with made-up applications and history."""
