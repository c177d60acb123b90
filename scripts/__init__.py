"""Benchmarks, measurements and training. Run each from the repository's root, as `python -m scripts.bench.start`."""
