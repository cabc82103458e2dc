"""Compares and merges two configs of any scheduler."""
