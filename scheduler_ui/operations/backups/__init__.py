"""Backups: the whole database as one zip file, which SQLite and PostgreSQL both restore."""
