"""Plays jobs in the process of a device: pacing, splitting, rounds and canaries, the same for every API."""
