"""Each suite turns a standard into jobs and verdicts. A suite knows no transport."""
