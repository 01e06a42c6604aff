"""Reading, comparing and cutting the text of C files."""
