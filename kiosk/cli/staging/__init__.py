"""Simulated movement from one portrait, for the demo, the tests and the benchmarks."""
