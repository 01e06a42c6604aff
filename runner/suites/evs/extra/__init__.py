"""The cases of `--extra`: seeded inputs that go beyond the vectors, in every mode of EVS."""
