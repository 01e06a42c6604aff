"""A board reached over SSH. It needs a shell and nothing else: no SFTP, scp or Python."""
