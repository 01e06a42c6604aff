"""`ctrun repro`: a folder with a short input that shows a fault, and a script that runs it."""
