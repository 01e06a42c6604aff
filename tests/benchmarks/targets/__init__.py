"""The benchmarks of the links and the kinds of target."""
