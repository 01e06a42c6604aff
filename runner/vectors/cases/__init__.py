"""A case, its files, and what a comparison with the expected output can say."""
