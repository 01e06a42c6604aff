"""Finding the cause of a failure. A diagnosis never changes a verdict."""
