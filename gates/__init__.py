"""The shipped suite. It uses only the public API, so it doubles as a set of examples."""

from pathlib import Path

#: The two folders are neighbours in a checkout and in a wheel alike.
SHADERS = Path(__file__).parents[1] / "shaders"
