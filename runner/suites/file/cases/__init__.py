"""From the text of a suite file to checked cases."""
