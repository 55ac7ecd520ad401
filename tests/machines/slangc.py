"""Stands in for slangc, which slangpy's wheel leaves out: the same library, in the mode that slangc puts it in."""

import ctypes as c
import importlib.util
import sys
from pathlib import Path

from pytest_mangekyo.shader.native import Compilers

#: Its place among the methods of ICompileRequest, in slang-deprecated.h.
SET_COMMAND_LINE_COMPILER_MODE = 63

compilers = Compilers(print)
compilers.use(Path(importlib.util.find_spec("slangpy").origin).parent)
slang, session = compilers._slang
request = c.c_void_p(slang.spCreateCompileRequest(session))
methods = c.cast(request, c.POINTER(c.POINTER(c.c_void_p)))[0]
c.CFUNCTYPE(None, c.c_void_p)(methods[SET_COMMAND_LINE_COMPILER_MODE])(request)
tell = c.CFUNCTYPE(None, c.c_char_p, c.c_void_p)(lambda message, _: sys.stderr.buffer.write(message))
slang.spSetDiagnosticCallback(request, tell, None)
arguments = (c.c_char_p * len(sys.argv[1:]))(*map(str.encode, sys.argv[1:]))
failed = slang.spProcessCommandLineArguments(request, arguments, len(arguments)) < 0 or slang.spCompile(request) < 0
sys.exit(failed)
