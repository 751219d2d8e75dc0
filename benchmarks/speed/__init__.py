"""The speed benchmark: `python -m benchmarks.speed --help`, from the repository's root."""
