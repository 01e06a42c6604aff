"""Example AIMs, for the synthetic datasets alone. They are copied out, and run without ctrun."""
