"""Measures speed and memory, for `fastpam bench` and for the comparisons in benchmarks/."""
