"""Workloads that draw, each beside a mirror of its picture in numpy."""
