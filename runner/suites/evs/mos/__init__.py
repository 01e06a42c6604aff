"""The MOS-LQO test (TS 26.444 B.3)."""
