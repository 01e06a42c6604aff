"""Readers of MPAI-CAE's files. Any of them may come from an AIM, and none is trusted."""
