"""From "it fails" to why. Nothing here changes a verdict, or says more than the data shows."""
