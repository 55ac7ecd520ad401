"""Rewrites of SPIR-V that let the host see into a shader: its printf, its stray indices and its unwritten memory.

They need no validation layer, which few machines have, and which sees neither shared memory nor local arrays.
"""
