"""Benchmarks. `python -m benchmarks --data DIR` runs them all, and each module also runs alone."""
