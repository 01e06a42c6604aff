"""The AIM conformance tests of MPAI-CAE V1.4."""
