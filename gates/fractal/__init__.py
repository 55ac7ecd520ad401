"""Parity gates: a device's fractal against a CPU mirror."""
