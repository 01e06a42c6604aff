"""Finding out why an output differs, whatever the codec."""
