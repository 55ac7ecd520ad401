"""Inference at the scale of one token: kernels, caches, speculative decoding and compression, each with its proof."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.quality")
