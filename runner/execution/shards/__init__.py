"""Splitting a run into shards, and merging them. It knows no suite."""
