"""Reaching a board through the host's `ssh` program, so that every way to log in works."""
