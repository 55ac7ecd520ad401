"""With this folder's parent on PYTHONPATH, every process finds a card that is really the CPU."""

import sys
from pathlib import Path

# NVRTC's binding imports the real driver's.
if any(argument.endswith(":Nvrtc") for argument in sys.orig_argv):
    __path__ = [str(real) for folder in sys.path if (real := Path(folder, "cuda")) != Path(__file__).parent]
