"""Moving as few bytes as possible to and from a board."""
