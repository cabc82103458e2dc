"""Keeps a cluster's rows up to date, from its scheduler or from its config."""
