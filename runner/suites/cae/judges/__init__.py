"""The checks of each clause of MPAI-CAE Conformance Testing."""
