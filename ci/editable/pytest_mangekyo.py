"""What an editable install imports: it puts the checkout's package in its own place.

Putting the checkout itself on sys.path would claim the global names `gates`, `shaders` and `tests`.
"""

import importlib.util
import sys
from pathlib import Path

_spec = importlib.util.spec_from_file_location(__name__, Path(__file__).parents[2] / __name__ / "__init__.py")
sys.modules[__name__] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[__name__])
