"""Scores the variant of a kernel that suits the device best."""

from collections.abc import Callable, Sequence
from typing import Any

from pytest_mangekyo import Job, Result, Score


def score_best(
    score: Score,
    make: Callable[..., Job],
    points: Sequence[dict[str, Any]],
    check: Callable[..., None],
    scale: Callable[..., float],
    seconds: float | None = None,
    info: dict[str, Any] | None = None,
    **work: Any,
) -> None:
    """`check(result, **point)` must hold for one frame of every variant, and for the timed frames of the best."""
    timed: Result
    if len(points) == 1:
        (best,) = points
        job = make(**best)
        timed = score(
            job if seconds is None else job.time(seconds, rounds=5),
            scale=scale(**best),
            info=best | (info or {}),
            **work,
        )
    else:
        tuned = score.tune(make, points, check=check, scale=scale, seconds=seconds, info=info, **work)
        # Ours are all sound, so the fault is the device's.
        assert not tuned.wrong
        best, timed = tuned.best, tuned.result
    check(timed, **best)
