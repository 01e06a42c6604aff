"""Where the host's heavy work runs: on this machine, on a cluster, or in a process apart."""
