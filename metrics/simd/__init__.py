"""Vector code that is written in Python, and compiled for this processor."""
