"""`ctrun exec` and `ctrun shim`: running a program on a target as if it ran on the host."""
