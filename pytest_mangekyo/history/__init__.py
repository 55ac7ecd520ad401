"""Saved runs: writing them so that none is lost, reading them, and verdicts on their scores."""
