"""The variables of a module that take a binding."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..access import Access
from .evaluation import Evaluator
from .syntax import Declaration, Node

_TEXTURE = re.compile(r"texture_(storage_|depth_)?(multisampled_)?(1d|2d|3d|cube)(_array)?")
_ACCESSES = {"read": Access.READ, "write": Access.WRITE, "read_write": Access.BOTH, "atomic": Access.BOTH}
#: wgpu's present and former words for push constants.
_PUSHED = ("immediate", "push_constant")


class TextureType(NamedTuple):
    shape: str
    is_layered: bool
    is_multisampled: bool
    is_depth: bool
    #: The scalar that is sampled, or the format of a storage texture.
    texel: str


class Resource(NamedTuple):
    declared: Declaration
    kind: Literal["storage", "uniform", "push", "image", "texture", "sampler"]
    #: Its group and binding. None for push constants.
    slot: tuple[int, int] | None
    #: What its declaration allows.
    access: Access
    #: Without aliases.
    type: Node
    texture: TextureType | None = None

    @property
    def name(self) -> str:
        return self.declared.name.text


def bindable(evaluator: Evaluator) -> Iterator[Declaration]:
    return (one for one in evaluator.module.every("var") if one.space[:1] not in (("private",), ("workgroup",)))


def resource(evaluator: Evaluator, declared: Declaration) -> Resource:
    name, (space, *allowed) = declared.name.text, declared.space or ("",)
    if not declared.type:
        raise evaluator.module.error(declared.name, f"{name} needs a type")
    own = evaluator.resolved(declared.type)
    if space in _PUSHED:
        return Resource(declared, "push", None, Access.READ, own)
    group, binding = (evaluator.attribute(declared, attribute) for attribute in ("group", "binding"))
    if group is None or binding is None or min(group, binding) < 0:
        raise evaluator.module.error(declared.name, f"{name} needs a @group and a @binding, from 0 up")
    found = Resource(declared, "sampler", (group, binding), Access.READ, own)
    if space in ("uniform", "storage") and own.text != "binding_array":
        access = Access.BOTH if allowed == ["read_write"] else Access.READ
        return found._replace(kind="uniform" if space == "uniform" else "storage", access=access)
    if not space and own.text in ("sampler", "sampler_comparison"):
        return found
    texture, words = _TEXTURE.fullmatch(own.text), [evaluator.resolved(part).text for part in own.parts]
    if space or not texture:
        raise evaluator.module.error(declared.name, f"pytest-mangekyo cannot bind {name}, a {space or own.text}")
    is_storage, is_depth = texture[1] == "storage_", texture[1] == "depth_"
    if not is_depth and (
        len(words) != 1 + is_storage or words[-1] not in (_ACCESSES if is_storage else ("f32", "i32", "u32"))
    ):
        raise evaluator.module.error(
            own, f"{own.text} takes {'a format and an access' if is_storage else 'f32, i32 or u32'}"
        )
    found = found._replace(
        texture=TextureType(texture[3], bool(texture[4]), bool(texture[2]), is_depth, [*words, "f32"][0])
    )
    return found._replace(kind="image", access=_ACCESSES[words[1]]) if is_storage else found._replace(kind="texture")


def override_ids(evaluator: Evaluator) -> dict[int, Declaration]:
    """One without an @id gets a negative number."""
    numbered = enumerate(evaluator.module.every("override"))
    return {~at if (own := evaluator.attribute(one, "id")) is None else own: one for at, one in numbered}
