"""Where a command runs. A target knows no codec."""
