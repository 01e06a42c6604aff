"""The decoder and encoder tests of TS 26.444 annex B, and their verdict."""
