"""Reading and checking ctrun.toml."""
