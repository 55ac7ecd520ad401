"""The shipped suite. It uses only the public API, so it doubles as a set of examples."""

import pkgutil
from pathlib import Path

import pytest

#: The two folders are neighbours in a checkout and in a wheel alike.
SHADERS = Path(__file__).parents[1] / "shaders"

# `python -O` drops every assert that pytest has not rewritten, and by itself pytest rewrites only the test files.
pytest.register_assert_rewrite(*(module.name for module in pkgutil.iter_modules(__path__, f"{__name__}.")))
