"""Turns what a lower layer lacks into a skip, right at the call that the test made.

A skip is no Exception, so from there on neither the test's own `except` nor hypothesis can take it for a failure.
"""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import pytest

from ...errors import Unsupported, explains_itself

__tracebackhide__ = explains_itself

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


def skips_on_a_lack(method: Callable[_Arguments, _Returned]) -> Callable[_Arguments, _Returned]:
    @functools.wraps(method)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Returned:
        try:
            return method(*args, **kwargs)
        except Unsupported as lack:
            pytest.skip(str(lack))

    return call
