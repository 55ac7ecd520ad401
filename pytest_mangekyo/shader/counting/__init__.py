"""Counts how often each block of a shader runs, for counted scores and for coverage."""
