"""Kernels for CUDA. Every source becomes PTX, with a first line that gives its parameters their names and types."""
