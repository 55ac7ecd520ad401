"""The bind group of a step, and its layout."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from wgpu import BufferUsage, ShaderStage

from ...errors import GpuError, Unsupported
from ...job.formats import FORMATS
from ...job.plan import Binding, Dispatch, Draw, Sampler
from ...shader.access import Access
from .adapters import PADDING
from .device import Device
from .formats import texture_name
from .images import view_dimension
from .memory import WebGpuMemory
from .programs import Need, Stage

#: No type of SPIR-V is aligned to more bytes.
_ROW = 16
_LACKED = {"texels": "texel buffers", "storage_texels": "texel buffers", "attachment": "input attachments"}
_ACCESSES = {Access.READ: "read-only", Access.WRITE: "write-only", Access.BOTH: "read-write"}
_SAMPLE_TYPES = {"u": "uint", "i": "sint"}
_WRAPS = {"repeat": "repeat", "mirror": "mirror-repeat", "clamp": "clamp-to-edge"}


class Bindings:
    def __init__(
        self, device: Device, memory: WebGpuMemory, step: Dispatch | Draw, stages: Mapping[str, Stage]
    ) -> None:
        self._device, self._memory, self._push = device, memory, step.push
        for one in step.bindings:
            if lack := _LACKED.get(one.kind, "arrays of descriptors" * bool(one.element)):
                raise Unsupported(f"WebGPU lacks {lack}, which {step.name} takes")
        self._given = {(one.set, one.number): one for one in step.bindings}
        accesses = self._accesses([need for stage in stages.values() for need in stage.needs])
        #: By stage. All that is bound to one resource is accessed alike, as WebGPU demands.
        self.needs = {
            kind: tuple(need._replace(access=accesses.get(self._part(need), need.access)) for need in stage.needs)
            for kind, stage in stages.items()
        }
        self._check_apart(step, {part[0] for part, access in accesses.items() if part and Access.WRITE in access})
        listed = [(kind, need) for kind, needs in self.needs.items() for need in needs]
        self.layout = [
            {"binding": number, "visibility": getattr(ShaderStage, kind.upper()), **self._layout_of(need)}
            for number, (kind, need) in enumerate(listed)
        ]
        self._resources = [self._resource(need) for _, need in listed]

    def group(self, layout: Any, first_group: Sequence[int] | None = None) -> Any:
        numbers = b"".join(number.to_bytes(4, "little") for number in first_group or ())
        resources = [*self._resources, *([self._constants(numbers)] if numbers else [])]
        entries = [{"binding": number, "resource": one} for number, one in enumerate(resources)]
        return self._device.handle.create_bind_group(layout=layout, entries=entries)

    def _part(self, need: Need) -> tuple[Any, ...] | None:
        """What WebGPU keeps track of: a buffer as a whole, and each level of an image."""
        if need.slot is None or need.kind not in ("storage", "image"):
            return None
        given = self._given[need.slot]
        return given.resource, given.view and given.view.levels

    def _accesses(self, needs: Sequence[Need]) -> dict[tuple[Any, ...] | None, Access]:
        found: dict[tuple[Any, ...] | None, Access] = defaultdict(lambda: Access.NONE)
        for need in needs:
            if part := self._part(need):
                found[part] |= need.access
        return dict(found)

    def _check_apart(self, step: Dispatch | Draw, written: set[int]) -> None:
        if roles := [role for role, buffer in _other_uses(step) if buffer in written]:
            raise Unsupported(f"WebGPU cannot write a buffer that {step.name} also takes as {roles[0]}")

    def _layout_of(self, need: Need) -> dict[str, Any]:
        if need.kind in ("uniform", "storage"):
            is_read_only = need.kind == "storage" and need.access == Access.READ
            return {"buffer": {"type": "read-only-storage" if is_read_only else need.kind}}
        assert need.slot
        given = self._given[need.slot]
        if need.kind == "sampler":
            assert given.sampler
            filtering = "filtering" if given.sampler.is_linear else "non-filtering"
            return {"sampler": {"type": "comparison" if given.sampler.compare else filtering}}
        assert given.view
        name, shape = given.view.format, {"view_dimension": view_dimension(given.view)}
        if need.kind == "image":
            if given.view.shape.startswith("cube"):
                raise Unsupported("WebGPU lacks cubes as storage images")
            return {"storage_texture": {"access": _ACCESSES[need.access], "format": texture_name(name), **shape}}
        is_multisampled = self._memory.images[given.resource].geometry.samples > 1
        is_filtered = "filter" in self._device.info._offers.formats[name] and not is_multisampled
        numbers = _SAMPLE_TYPES.get(FORMATS[name].kind, "float" if is_filtered else "unfilterable-float")
        return {
            "texture": {"sample_type": "depth" if need.is_depth else numbers, "multisampled": is_multisampled, **shape}
        }

    def _resource(self, need: Need) -> Any:
        if need.slot is None:
            return self._constants(self._push)
        given = self._given[need.slot]
        if need.kind == "sampler" and given.sampler:
            return _sampler(self._device.handle, given.sampler)
        if given.view:
            return self._memory.images[given.resource].view(given.view)
        return {"buffer": self._memory.buffers[given.resource], "offset": given.offset, "size": self._size(need, given)}

    def _size(self, need: Need, given: Binding) -> int:
        """A struct is bound with its padding. An open array must keep its length."""
        if need.is_open and given.size % 4:
            raise Unsupported(f"WebGPU binds whole words, and an array has {given.size} bytes")
        if given.offset + need.nbytes > self._memory.buffers[given.resource].size and not need.is_open:
            raise GpuError(f"pytest-mangekyo cannot bind a struct that ends in more than {PADDING} bytes of padding")
        return given.size if need.is_open else max(need.nbytes, given.size + -given.size % _ROW)

    def _constants(self, contents: bytes) -> Any:
        padded = contents + bytes(-len(contents) % _ROW + PADDING)
        return self._device.buffer(len(padded), BufferUsage.UNIFORM | BufferUsage.STORAGE, padded)


def _other_uses(step: Dispatch | Draw) -> Iterator[tuple[str, int]]:
    yield from (("a uniform block", one.resource) for one in step.bindings if one.kind == "uniform")
    if isinstance(step, Dispatch):
        yield from [("its counts of groups", step.indirect.buffer)] if step.indirect else []
        return
    yield from (("vertex data", one.place.buffer) for one in step.attributes)
    roles = {"its indices": step.indices, "its draw commands": step.indirect}
    yield from ((role, given[0].buffer) for role, given in roles.items() if given)


def _sampler(device: Any, sampler: Sampler) -> Any:
    if "border" in sampler.wraps:
        raise Unsupported('WebGPU lacks samplers with wrap="border"')
    if sampler.anisotropy > 1 and ("nearest" in sampler.filters or sampler.anisotropy % 1):
        raise Unsupported("WebGPU lacks anisotropy but by whole numbers, with all filters linear")
    wraps = {f"address_mode_{axis}": _WRAPS[wrap] for axis, wrap in zip("uvw", sampler.wraps, strict=True)}
    filters = dict(zip(("mag_filter", "min_filter", "mipmap_filter"), sampler.filters, strict=True))
    compare = sampler.compare and sampler.compare.replace("_", "-")
    return device.create_sampler(**wraps, **filters, compare=compare, max_anisotropy=int(sampler.anisotropy))
