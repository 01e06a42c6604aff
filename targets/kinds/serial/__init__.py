"""A serial line, and a Linux board that has nothing but a console on it."""
