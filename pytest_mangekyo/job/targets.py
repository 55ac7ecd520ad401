"""The images that a draw fills: one for each output of its fragment shader, and its depth."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import ShaderError
from ..info import DeviceInfo
from ..shader.access import Access
from ..shader.varyings import Varying
from .formats import FORMATS, TexelFormat
from .plan import Attachment, Blend, DepthTest, View
from .raster import depth_test_of, numbers, stencil_value
from .resources import Buffer
from .support import exceeded, format_lacks, missing_features
from .textures import Image, Texture, TexturePart, texture_part

_Given = Texture | TexturePart | np.ndarray


@dataclass
class Targets:
    size: tuple[int, int] = (0, 0)
    samples: int = 1
    colours: list[Attachment | None] = field(default_factory=list)
    depth: Attachment | None = None
    depth_test: DepthTest = field(default_factory=DepthTest)
    #: By the names that the result gives them.
    parts: dict[str, TexturePart] = field(default_factory=dict)
    uses: dict[TexturePart, Access] = field(default_factory=dict)

    def lacks(self, device: DeviceInfo) -> Iterator[str]:
        colours = [target for target in self.colours if target]
        for target in filter(None, (*colours, self.depth)):
            yield from format_lacks(target.view.format, "draw", device)
            if target.blend and target.view.format == "R32G32B32A32_SFLOAT":
                yield from missing_features(["blendFloat32"], device)
            elif target.blend:
                yield from format_lacks(target.view.format, "blend", device)
        if len({(target.blend, target.is_written) for target in colours}) > 1:
            yield from missing_features(["independentBlend"], device)
        yield from exceeded([("maxColorAttachments", len(self.colours))], device)
        if (side := max(self.size)) > device.limits.image_side:
            yield f"maxFramebufferWidth and Height of {side} (it has {device.limits.image_side})"

    def _attach(
        self, part: TexturePart, kind: str, clear: tuple[float, ...] | None, depth: TexelFormat | None
    ) -> Attachment:
        part._root._settle("2d", part._layer is not None, kind, depth)
        part._check()
        geometry, texel = part._root._settled
        if geometry.shape != "2d" or (part._layer is None and geometry.layers > 1):
            raise ShaderError(f"a draw fills one 2d image, such as texture[layer], and not all of {part._root}")
        if texel.is_depth != bool(depth):
            cure = 'depth= takes gpu.texture((height, width), format="depth")' if depth else "it goes in depth="
            raise ShaderError(f"{part._root} has {'no ' * bool(depth)}depth format: {cure}")
        size = geometry.level(part._level or 0)[:2]
        if self.uses and (size, geometry.samples) != (self.size, self.samples):
            found = f"{size} with {geometry.samples}, and {self.size} with {self.samples}"
            raise ShaderError(f"the images of one draw have one size and count of samples, not {found}")
        if any(overlap(part, other) for other in self.uses):
            raise ShaderError(f"{part._root} is given for two outputs")
        self.size, self.samples = size, geometry.samples
        is_whole = geometry.layers == geometry.levels == 1
        self.uses[part] = Access.REPLACE if clear is not None and is_whole else Access.BOTH
        return Attachment(part._root._id, View(texel.name, "2d", (part._level or 0, 1), (part._layer or 0, 1)), clear)

    def _implicit(self, texel: TexelFormat, restarts: bool) -> Texture:
        shape = (*self.size[::-1], *[texel.numbers] * (texel.numbers > 1))
        texture = Texture(shape, None, texel, samples=self.samples, restarts=restarts)
        texture._is_implicit = True
        return texture


def overlap(first: TexturePart, second: TexturePart) -> bool:
    pairs = ((first._layer, second._layer), (first._level, second._level))
    return first._root is second._root and all(None in pair or pair[0] == pair[1] for pair in pairs)


def targets_of(
    outputs: Sequence[Varying] | None,
    size: tuple[int, int] | None,
    image: Any,
    depth: Any,
    blend: Blend | None,
    clear: Any,
    device: DeviceInfo,
) -> Targets:
    """`outputs` is None if there is no fragment shader."""
    colour = None if clear is None else numbers("clear= takes red, green, blue and alpha, or None", clear, 4)
    settings = _depth_settings(depth)
    written = dict(by_location(outputs or ()))
    given = _given_images(image, written)
    if size is not None and outputs is not None:
        first = written.get(lowest := min(written, default=0))
        kind = first.dtype.kind if first and first.dtype else "f"
        dtype = np.dtype({"f": np.uint8, "u": np.uint32, "i": np.int32}[kind])
        width, height = Image(size, np.uint8)._settled[0].size[:2]
        own = Texture((height, width, 4), dtype, restarts=True) if kind == "i" else Image(size, dtype, restarts=True)
        given[lowest] = TexturePart(own)
    has_image = bool(given) if size is None else image is not None
    if (size is not None) == has_image and (size is not None or settings is None or "texture" not in settings):
        raise TypeError("draw() takes either size=(width, height) or image=gpu.image(...)")
    if outputs is None and settings is None:
        raise TypeError("a vertex shader alone draws only depth, so it needs depth=")

    targets = Targets()
    if size is not None and not given:
        targets.size = Image(size, np.uint8)._settled[0].size[:2]
    found = {at: _colour(targets, part, written.get(at), blend, colour) for at, part in sorted(given.items())}
    if settings is not None:
        _add_depth(targets, settings, given[min(given)] if given else None, colour is not None, device)
    like = given[min(given)]._root if given else None
    for at, output in written.items():
        if at not in given:
            given[at] = TexturePart(targets._implicit(_format_for(output, like), not like or like._restarts))
            is_float = output.dtype is not None and output.dtype.kind == "f"
            found[at] = _colour(
                targets, given[at], output, blend if is_float else None, colour if is_float else colour and (0,) * 4
            )
    targets.colours = [found.get(at) for at in range(max(found, default=-1) + 1)]
    for at, part in given.items():
        for name in (*([written[at].name] if at in written else []), f"output_{at}"):
            targets.parts.setdefault(name, part)
    if given:
        targets.parts["image"] = given[min(given)]
    return targets


def by_location(outputs: Sequence[Varying]) -> Iterator[tuple[int, Varying]]:
    if len({output.location for output in outputs}) < len(outputs):
        raise ShaderError(
            "two outputs share a location, for dual-source blending or by component, which pytest-mangekyo cannot draw"
        )
    for output in outputs:
        if not output.lengths:
            yield output.location, output
        for number in range(output.lengths[0] if output.lengths else 0):
            yield output.location + number, Varying(f"{output.name}[{number}]", 0, output.dtype, output.components)


def _given_images(image: Any, written: Mapping[int, Varying]) -> dict[int, TexturePart]:
    if isinstance(image, Mapping):
        known = {name: at for at, one in written.items() for name in (one.name, f"output_{at}", at)}
        if strangers := [name for name in image if name not in known]:
            names = ", ".join(one.name for one in written.values())
            raise ShaderError(f"image= names {strangers[0]}, and the fragment shader's outputs are {names}")
        image = {known[name]: one for name, one in image.items()}
    else:
        image = dict(enumerate(image)) if isinstance(image, list) else {min(written, default=0): image}
    if strangers := [one for one in image.values() if not isinstance(one, _Given | None)]:
        raise TypeError(f"image= takes what gpu.image() returns, a gpu.texture or an array, not {strangers[0]!r}")
    return {at: texture_part(one) for at, one in image.items() if one is not None}


def _colour(
    targets: Targets, part: TexturePart, output: Varying | None, blend: Blend | None, clear: tuple[float, ...] | None
) -> Attachment:
    kind = output.dtype.kind if output and output.dtype else None
    target = targets._attach(part, kind or "f", clear, None)
    texel = FORMATS[target.view.format]
    if blend and texel.kind != "f":
        raise ValueError(f"an image of {part._root.dtype} cannot be blended into")
    if output and kind != texel.kind:
        raise ShaderError(
            f"the fragment shader writes {output.dtype}, which an image of {part._root.dtype} cannot take"
        )
    if clear and texel.kind != "f":
        bounds = np.iinfo(texel.dtype)
        if not all(bounds.min <= number <= bounds.max for number in clear):
            raise ValueError(f"clear= takes red, green, blue and alpha that {texel.dtype} can hold, not {clear!r}")
    return target._replace(blend=blend, is_written=bool(output))


def _format_for(output: Varying, like: Buffer | None) -> TexelFormat:
    """That of the draw's first image if the output suits it, and otherwise 32 bits a channel."""
    assert output.dtype
    channels = "RGBA"[: output.components + (output.components == 3)]
    texel = like._settled[1] if isinstance(like, Texture) else None
    if texel and texel.kind == output.dtype.kind and "PACK" not in texel.name:
        suffix, bits = texel.name.partition("_")[2].replace("SRGB", "UNORM"), 8 * texel.dtype.itemsize
    else:
        suffix, bits = {"f": "SFLOAT", "u": "UINT", "i": "SINT"}[output.dtype.kind], 32
    return FORMATS["".join(f"{channel}{bits}" for channel in channels) + f"_{suffix}"]


def _depth_settings(depth: Any) -> Mapping[str, Any] | None:
    if isinstance(depth, Texture | TexturePart) or (isinstance(depth, np.ndarray) and depth.ndim):
        return {"texture": depth}
    if not isinstance(depth, Mapping) and depth not in (True, False):
        raise TypeError("depth= turns the depth test on; to set a shader's own `depth`, pass its block a dict")
    return depth if isinstance(depth, Mapping) else {} if depth else None


def _add_depth(
    targets: Targets, settings: Mapping[str, Any], colour: TexturePart | None, clears: bool, device: DeviceInfo
) -> None:
    targets.depth_test = test = depth_test_of(settings)
    choices = ("D32_SFLOAT_S8_UINT", "D24_UNORM_S8_UINT") if test.stencils else ("D32_SFLOAT", "X8_D24_UNORM_PACK32")
    # Vulkan guarantees one of the two.
    usual = FORMATS[next((name for name in choices if not format_lacks(name, "draw", device)), choices[0])]
    if "texture" in settings:
        part = texture_part(settings["texture"])
        usual = FORMATS["D16_UNORM" if part._root.dtype == np.uint16 else "D32_SFLOAT"]
    elif colour:
        shared = colour._root._depths
        if targets.size not in shared:
            shared[targets.size] = targets._implicit(usual, colour._root._restarts)
        part = TexturePart(shared[targets.size])
    else:
        part = TexturePart(targets._implicit(usual, True))
    far = settings.get("clear", 1.0 if clears else None)
    if far is not None and not 0 <= numbers("depth's clear takes a number", far, 1)[0] <= 1:
        raise ValueError(f"depth's clear is from 0 to 1, or None, not {far!r}")
    stencil = stencil_value("clear", (settings.get("stencil") or {}).get("clear", 0))
    targets.depth = targets._attach(part, "f", None if far is None else (float(far), stencil), usual)
    if not test.writes and not test.stencils and far is None:
        targets.uses[part] = Access.READ
    if not part._root._settled[1].has_stencil:
        if test.stencils:
            raise ShaderError(
                "this depth has no stencil: give stencil= to the first draw that uses it, or pass a texture of "
                'format "d32s8"'
            )
        targets.parts["depth"] = part
    else:
        targets.parts |= {
            name: TexturePart(part._root, part._layer, part._level, name) for name in ("depth", "stencil")
        }
