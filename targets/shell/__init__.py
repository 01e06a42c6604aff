"""Running jobs through a POSIX shell: the protocol, the first checks and file transfers."""
