"""`ctrun bisect`: the files, functions and lines that make two builds differ."""
