"""The kind `local`: the host itself."""
