"""ctrun's own SSH client, for a host that has no working `ssh`."""
