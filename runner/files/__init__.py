"""Reading users' files (archives, CSV, audio), hashes and caches."""
