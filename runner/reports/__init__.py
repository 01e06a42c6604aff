"""Each report reads the run's record and nothing else."""
