"""Reads WGSL, which only wgpu compiles, and which that offers no reflection of.

All but reflect.py also runs in a device's process, and so does without numpy.
"""
