"""The benchmark of measuring cost, and its baseline."""
