"""Keeping a target at work: lanes, retries, locks, hooks, flashing and recovery."""
