"""Sampling, statistics and the score record; near() and digest()."""
