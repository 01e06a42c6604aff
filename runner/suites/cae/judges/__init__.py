"""Each clause's checks."""
