"""Measuring the processor time and the memory of a job on a target with a shell."""
