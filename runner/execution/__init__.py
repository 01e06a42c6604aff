"""One run: provisioning the targets, scheduling the cases, and the work on the host."""
