"""The verdict on one case, and the cause of a difference."""
