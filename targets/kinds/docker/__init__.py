"""The kind `docker`: a sandbox of containers."""
