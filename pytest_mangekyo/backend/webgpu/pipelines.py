"""Pipelines, built once for each set of shaders, layout and drawing state."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from wgpu import ShaderStage

from ...errors import GpuError, Unsupported
from .bindings import Bindings
from .device import Device
from .native import reporting, unchecked_module
from .programs import Stage
from .vertices import Drawn

#: How naga says that it lacks something, and our words where its own are unclear. Its other objections are faults.
_LACKS = {
    r"Only numeric scalars and vectors are allowed": "blocks, arrays or matrices as a stage's inputs or outputs",
    r"Alignment requirements|overlaps the previous member": "tightly packed blocks, such as a vec3 at 12 bytes",
    r"operate on image class Sampled . kind: [US]int": "sampling a texture of integers, which it can only fetch from",
    r"Subgroup operation is invalid\s+Unknown operation": "scans of a subgroup other than sums and products",
    r"(unsupported|unknown) (instruction|capability|extension|builtin|execution|storage class|image).*": "",
    r"Capabilit.* (required|not supported)|.* requires .*(capabilit|feature).*": "",
}


class BuiltPipeline(NamedTuple):
    handle: Any
    layout: Any


class WebGpuPipelines:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._built: dict[Any, BuiltPipeline] = {}

    def __len__(self) -> int:
        return len(self._built)

    def clear(self) -> None:
        self._built.clear()

    def get(
        self,
        name: str,
        stages: Mapping[str, Stage],
        bindings: Bindings,
        *,
        shifts: bool = False,
        drawn: Drawn | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> BuiltPipeline:
        """One that `shifts` takes its first group from one more binding. `drawn` and `state` are a draw's."""
        first_group = {
            "binding": len(bindings.layout),
            "visibility": ShaderStage.COMPUTE,
            "buffer": {"type": "uniform"},
        }
        entries = [*bindings.layout, *[first_group] * shifts]
        if (key := (*stages.values(), drawn, repr((entries, state)))) not in self._built:
            shaders, start = {}, 0
            for kind, stage in stages.items():
                needs = bindings.needs[kind]
                made = stage.translated(start, needs, shifts, drawn if kind == "vertex" else None)
                shaders[kind] = {
                    "module": self.module(name, made.code),
                    "entry_point": made.entry,
                    "constants": made.overrides,
                }
                start += len(needs)
            with reporting(f"wgpu cannot make a pipeline of {name}"):
                self._built[key] = self._build(shaders, entries, state)
            self._device.watchdog.heartbeat()
        return self._built[key]

    def module(self, name: str, code: bytes | str) -> Any:
        device = self._device.handle
        if isinstance(code, str):
            try:
                with reporting(f"{name} does not compile"):
                    return device.create_shader_module(code=code)
            except GpuError as error:
                hint = "\nIf another file declares it, pass that file's text as preamble=" * (
                    "no definition in" in str(error)
                )
                raise GpuError(re.sub(r"Shader '' (parsing|validation) error: ", "", str(error)) + hint) from None
        try:
            with reporting(f"wgpu cannot translate {name}"):
                return unchecked_module(device, code)
        except GpuError as error:
            for pattern, words in _LACKS.items():
                if lack := re.search(pattern, str(error), re.IGNORECASE):
                    raise Unsupported(f"wgpu lacks what {name} needs: {words or lack[0].strip()}") from None
            # wgpu quotes the source, of which SPIR-V has none.
            raise GpuError(re.sub(r"\s*┌─.*\n\n\n", "\n", str(error), flags=re.DOTALL)) from None

    def _build(self, shaders: Mapping[str, Any], entries: list[Any], state: Mapping[str, Any] | None) -> BuiltPipeline:
        device = self._device.handle
        group = device.create_bind_group_layout(entries=entries)
        layout = device.create_pipeline_layout(bind_group_layouts=[group])
        if state is None:
            return BuiltPipeline(device.create_compute_pipeline(layout=layout, **shaders), group)
        stages = {"fragment": None} | {kind: state[kind] | shader for kind, shader in shaders.items()}
        return BuiltPipeline(device.create_render_pipeline(layout=layout, **{**state, **stages}), group)
