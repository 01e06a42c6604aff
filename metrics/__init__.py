"""Arrays in, numbers out: no files, no targets, no verdicts."""
