"""What one descriptor is given."""

from dataclasses import dataclass

from .plan import Binding, BindingKind, Sampler, View
from .resources import BufferPart


@dataclass(frozen=True)
class Bound:
    kind: BindingKind
    #: None for a sampler.
    part: BufferPart | None = None
    #: The bytes of a buffer.
    offset: int = 0
    size: int = 0
    view: View | None = None
    sampler: Sampler | None = None

    def binding(self, slot: tuple[int, int], element: int) -> Binding:
        resource = self.part._root._id if self.part else -1
        return Binding(*slot, self.kind, resource, self.offset, self.size, element, self.view, self.sampler)
