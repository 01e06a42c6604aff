"""A toy codec, which is not EVS, and a tour of ctrun that uses it."""
