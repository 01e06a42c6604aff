"""Keeping a target at work: lanes, retries, locks, hooks and pools."""
