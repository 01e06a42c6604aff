"""Real targets for the tests: an OpenSSH server, an emulated ARMv8 board, a faulty link."""
