"""Whole runs of ctrun in a lab that misbehaves, on cases whose right verdicts are known."""
