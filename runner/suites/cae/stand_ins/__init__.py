"""Example AIMs that work only on the synthetic datasets. Copies of them run without ctrun."""
