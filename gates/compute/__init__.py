"""Scored compute workloads."""
