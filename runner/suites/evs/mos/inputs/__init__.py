"""The inputs of the MOS-LQO test: conditions, audio, frame erasures and delays."""
