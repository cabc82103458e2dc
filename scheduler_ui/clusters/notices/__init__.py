"""Tells a cluster's receivers of its troubles and events."""
