"""Running a `Call` through a shell. A call is short, so each process and round trip counts."""
