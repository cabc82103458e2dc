"""Turns stored rows into what the templates show."""
