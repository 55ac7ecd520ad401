"""Expands a spec into PTX instructions, and times and checks each on a CUDA device."""
