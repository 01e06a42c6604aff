"""The twin: the reference code, built as the IUT is, and compared with it bit for bit."""
