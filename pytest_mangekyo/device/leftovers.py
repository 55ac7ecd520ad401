"""Finds the values that an earlier job left in a job's outputs, and that the job does not write."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..job.job import Job
from ..job.plan import Step
from ..job.resources import Buffer
from ..proof.values import bits, inverted
from ..shader.access import Access
from .inputs import Inputs
from .placing import fetched
from .spares import can_spare, put, spare_of

if TYPE_CHECKING:
    from .executor import Executor

Contents = Mapping[Buffer, np.ndarray | None]


def suspects_of(job: Job, inputs: Inputs) -> list[Buffer]:
    partly_written = (buffer for buffer, use in job._first_uses.items() if Access.WHOLE not in use)
    written = job._written
    return [one for one in partly_written if one in written and not one._scratch and inputs.has_other_writer(one, job)]


def leftovers(
    executor: "Executor", job: Job, steps: Sequence[Step], suspects: Sequence[Buffer], inputs: Inputs
) -> dict[Buffer, np.ndarray]:
    """A mask for each buffer that has any. It runs trial frames, and then puts everything back."""
    connection, written = executor.connection, job._written
    if not can_spare(executor, written):
        return {}
    spare = spare_of(executor, written)

    def after_a_frame(changes: Contents, wanted: Sequence[Buffer]) -> dict[Buffer, np.ndarray]:
        for buffer, contents in changes.items():
            put(executor, buffer, contents)
        connection.session.run(steps, 1)
        found = {buffer: bits(fetched(connection, buffer)) for buffer in wanted}
        connection.session.restore(spare.restore)
        return found

    before = {buffer: fetched(connection, buffer) for buffer in suspects}
    kept = {buffer: after == bits(before[buffer]) for buffer, after in after_a_frame({}, suspects).items()}
    starts = {buffer: inputs.start_of(buffer) for buffer in suspects}
    left = {
        one: kept[one] & (bits(before[one]) != (0 if start is None else bits(start))) for one, start in starts.items()
    }
    doubtful = [buffer for buffer in suspects if left[buffer].any()]

    def changes_nothing() -> bool:
        others = [buffer for buffer in written if buffer not in before and not buffer._scratch]
        unchanged = after_a_frame({}, others).items() if others else ()
        return all(np.array_equal(after, bits(fetched(connection, buffer))) for buffer, after in unchanged)

    # Poison in a buffer that is read could be taken for an index or a loop's end. Such a buffer is only put back as
    # the test made it, and only if the job leaves no trace at all, so that the test cannot tell whether it ran.
    read = [buffer for buffer in doubtful if buffer in job._carried]
    is_idle = bool(read) and all(mask.all() for mask in kept.values()) and changes_nothing()
    poison = {buffer: inverted(before[buffer]) for buffer in doubtful if buffer not in read}
    in_place = [buffer for buffer in read if is_idle and Access.READ in job._first_uses[buffer]]
    between_passes = {buffer: starts[buffer] for buffer in read if is_idle and buffer not in in_place}
    trials: list[Contents] = [{**poison, **between_passes}, *({buffer: starts[buffer]} for buffer in in_place)]
    found = {}
    for changes in filter(None, trials):
        for buffer, after in after_a_frame(changes, list(changes)).items():
            found[buffer] = left[buffer] & (after != bits(before[buffer]) if is_idle else after == bits(poison[buffer]))
    return {buffer: mask for buffer, mask in found.items() if mask.any()}
