"""Bandwidth, latency and soundness of a device's memory and caches."""
