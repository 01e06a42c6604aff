"""What MPAI-CAE defines: the AIMs, their tests, and the manifest that describes one."""
