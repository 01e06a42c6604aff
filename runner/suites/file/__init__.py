"""Suite files: a codec's tests as data, which `ctrun run` reads."""
