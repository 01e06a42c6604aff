"""The `[evs]` table of the config."""
