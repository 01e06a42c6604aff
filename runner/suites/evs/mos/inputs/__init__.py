"""What the MOS-LQO test codes: its conditions, its audio, and the losses on the way."""
