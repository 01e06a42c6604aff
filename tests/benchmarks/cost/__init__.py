"""A bit-exact run beside one that measures no cost: python -m tests.benchmarks.cost ..."""
