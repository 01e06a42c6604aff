"""Benchmarks. Each prints ratios to a peer or baseline that it measures in the same run."""
