"""Gives declarations what Vulkan's GLSL asks for: a block, a binding or a location. No line moves.

It works before the preprocessor, so each declaration is changed by itself. `settling.py` then joins the blocks and
closes the gaps between the locations.
"""

import itertools
import re
from collections.abc import Collection, Iterator

from ..source import without_comments, without_directives

#: What glslang says to a source for OpenGL, and what no such source has.
_OBJECTIONS = re.compile(
    r"outside a block|requires location for user|requires? layout\(binding|SPIR-V require version|'(varying|attribute)'"
    r"|unexpected SAMPLER,|'gl_(VertexID|InstanceID|FragColor)'"
    r"|not allowed when (using GLSL for Vulkan|generating SPIR-V)"
)
_VULKAN_SIGNS = re.compile(r"\b(gl_(Vertex|Instance)Index|push_constant)\b|\blayout\s*\([^)]*\bset\s*=")
#: The block of each loose uniform starts so, a name that Vulkan has taken ends so, and this stands for a dot.
LOOSE, RENAMED, DOT = "mangekyo_loose_", "_mangekyo", "_mangekyo_dot_"
#: The keyword for all of them as a dict, which also reaches one that is named like an argument of `gpu.draw`.
ALL_LOOSE = "loose"
#: Locations that we gave start here, far apart, since only the compiler knows how many each variable takes.
FIRST_LOCATION, _LOCATION_STEP = 1024, 24
_FIRST_BINDINGS = {"compute": 400, "vertex": 400, "fragment": 600}

_LAYOUT = r"layout\s*\((?:[^()]|\([^()]*\))*\)"
_QUALIFIER = (
    rf"{_LAYOUT}|(?:flat|smooth|noperspective|centroid|sample|invariant|precise|highp|mediump|lowp"
    r"|readonly|writeonly|coherent|volatile|restrict)\b"
)
_DECLARATION = re.compile(
    rf"(?:^|(?<=[;}}]))\s*(?P<before>(?:(?:{_QUALIFIER})\s*)*)(?P<storage>uniform|buffer|in|out|attribute|varying)\b"
    rf"\s*(?P<after>(?:(?:{_QUALIFIER})\s*)*)(?P<type>struct\s+\w+\s*\{{[^{{}}]*\}}|\w+(?:\s*\[[^\]]*\])*)"
    r"\s*(?P<members>\{[^{}]*\})?(?P<names>[^;]*);"
)
_OPAQUE = re.compile(r"[iu]?(?:sampler|image)[123BC]")
_OPAQUE_MEMBER = re.compile(rf"\b((?:(?:highp|mediump|lowp) )?{_OPAQUE.pattern}\w*)\s+([^;]+);")
_OLD_LOOKUP = re.compile(r"\btexture(?:[123]D|Cube)(Proj)?(Lod)?(?=\s*\()")
_MACROS = (
    *("gl_VertexID gl_VertexIndex", "gl_InstanceID gl_InstanceIndex", f"sampler sampler{RENAMED}"),
    *("atomicCounterIncrement(c) atomicAdd(c, 1u)", "atomicCounterDecrement(c) (atomicAdd(c, ~0u) - 1u)"),
    *("atomicCounterAdd(c, n) atomicAdd(c, n)", "atomicCounter(c) atomicAdd(c, 0u)"),
)
_EXTENSIONS = ("shading_language_420pack", "separate_shader_objects", "explicit_attrib_location", "enhanced_layouts")


def is_for_opengl(text: str, messages: str) -> bool:
    """A shader for Vulkan that has forgotten a binding keeps its error."""
    return bool(_OBJECTIONS.search(messages)) and not _VULKAN_SIGNS.search(without_comments(text))


def heading(version: str) -> list[str]:
    """In place of the `version` directive: the oldest that Vulkan takes, with what the changed text needs."""
    number = int(next(iter(re.findall(r"\d+", version)), 450))
    if number == 100 or re.search(r"\bes\b", version):
        lines = [f"#version {max(number, 310)} es"]
    else:
        lines = [f"#version {max(number, 140)}", *(f"#extension GL_ARB_{name} : enable" for name in _EXTENSIONS)]
    return [*lines, *(f"#define {macro}" for macro in _MACROS)]


def _declarators(text: str) -> Iterator[str]:
    depth = start = 0
    for at, character in enumerate(f"{text},"):
        depth += (character in "([{") - (character in ")]}")
        if character == "," and not depth:
            yield text[start:at].strip()
            start = at + 1


class Rewriter:
    def __init__(self, stage: str, defaulted: Collection[str]) -> None:
        """The `defaulted` uniforms keep the values that the source gives them."""
        self._stage, self._defaulted = stage, defaulted
        self._bindings = itertools.count(_FIRST_BINDINGS[stage])
        self._locations = {way: itertools.count(FIRST_LOCATION, _LOCATION_STEP) for way in ("in", "out")}
        #: All loose uniforms, and those of them that have a value in the source.
        self.uniforms: list[str] = []
        self.optional: list[str] = []

    def rewritten(self, text: str) -> str:
        text = _with_samplers_outside(_OLD_LOOKUP.sub(r"texture\1\2", without_comments(text)))
        if re.search(r"\bgl_FragColor\b", text) and self._stage == "fragment":
            text = _with_colour_output(text)
        code, parts, end = without_directives(text), [], 0
        for found in _DECLARATION.finditer(code):
            start = found.start("before")
            # A block's members may have directives among them, so they stay as they are.
            stop = found.start("members") if found["members"] else found.end()
            new = self._block(found) if found["members"] else " ".join(self._variables(found))
            parts += [text[end:start], new.replace("\n", " "), "\n" * code.count("\n", start, stop)]
            end = stop
        return "".join([*parts, text[end:]])

    def _storage(self, found: re.Match[str]) -> str:
        return {"attribute": "in", "varying": "out" if self._stage == "vertex" else "in"}.get(
            found["storage"], found["storage"]
        )

    def _qualified(self, found: re.Match[str], is_placed: bool = False) -> str:
        """Its qualifiers and its type, with a binding or a location."""
        storage, own = self._storage(found), f"{found['before']} {found['after']}"
        is_varying = storage in ("in", "out")
        wanted = "location" if is_varying else "binding"
        settings = [one for layout in re.findall(_LAYOUT, own) for one in _declarators(layout.partition("(")[2][:-1])]
        settings = [re.sub(r"^(shared|packed)$", "std140", one) for one in settings]
        settings = [one for one in settings if is_varying or not one.startswith("location")]
        if not is_placed and not any(one.startswith(wanted) for one in settings):
            settings.append(f"{wanted} = {next(self._locations[storage] if is_varying else self._bindings)}")
        before, after = (re.sub(_LAYOUT, "", found[side]) for side in ("before", "after"))
        return f"layout({', '.join(settings)}) " * bool(settings) + f"{before} {storage} {after} {found['type']} "

    def _block(self, found: re.Match[str]) -> str:
        return self._qualified(found, found["type"].startswith("gl_") or "location" in found["members"])

    def _variables(self, found: re.Match[str]) -> Iterator[str]:
        kind = found["type"]
        if not found["names"].strip() or found["names"].lstrip().startswith("gl_"):
            # Such as `layout(std140) uniform;`, or a built-in that is declared again.
            yield found[0].strip()
            return
        if kind.startswith("struct"):
            yield f"{kind};"
            kind = re.findall(r"\w+", kind)[1]
        for declarator in _declarators(found["names"]):
            if found["storage"] != "uniform" or _OPAQUE.match(kind):
                yield f"{self._qualified(found)}{declarator};"
            else:
                yield self._loose(re.sub(_LAYOUT, "", f"{found['before']} {found['after']} {kind}"), declarator)

    def _loose(self, kind: str, declarator: str) -> str:
        variable, has_value, _ = declarator.partition("=")
        name, binding = variable.partition("[")[0].strip(), next(self._bindings)
        if kind.split()[-1] == "atomic_uint":
            return f"layout(std430, binding = {binding}) buffer counter_{binding} {{ highp uint {variable}; }};"
        self.uniforms.append(name)
        self.optional += [name] * bool(has_value)
        if has_value and name in self._defaulted:
            return f"{kind} {declarator};"
        return f"layout(std140, binding = {binding}) uniform {LOOSE}{binding} {{ {kind} {variable}; }};"


def _with_samplers_outside(text: str) -> str:
    """Of a uniform struct. `material.diffuse` becomes a variable, which gets that name back in the SPIR-V."""
    for whole, struct, members in re.findall(r"(\bstruct\s+(\w+)\s*\{([^{}]*)\})", text):
        if not (samplers := _OPAQUE_MEMBER.findall(members)):
            continue
        rest = _OPAQUE_MEMBER.sub(lambda found: "\n" * found[0].count("\n"), members)
        text = text.replace(whole, whole.replace(members, rest if ";" in rest else f"int none{RENAMED};{rest}"))
        for declaration, name in re.findall(rf"(\buniform\s+{struct}\s+(\w+)\s*;)", text):
            own = [(kind, member) for kind, names in samplers for member in _declarators(" ".join(names.split()))]
            added = "".join(f" uniform {kind} {name}{DOT}{member};" for kind, member in own)
            names = "|".join(re.escape(member.partition("[")[0].strip()) for _, member in own)
            text = re.sub(rf"\b{name}[ \t]*\.[ \t]*(?=(?:{names})\b)", name + DOT, text)
            text = text.replace(declaration, declaration + added)
    return text


def _with_colour_output(text: str) -> str:
    """Before the first line of code, since extensions must come earlier."""
    text = re.sub(r"\bgl_FragColor\b", f"colour{RENAMED}", text)
    depth = start = 0
    for line in re.finditer(r"^[ \t]*(#[ \t]*(\w*)(?:\\\n|[^\n])*|\S)", text, re.MULTILINE):
        start = start if depth else line.start()
        if not line[1].startswith("#"):
            break
        depth += line[2].startswith("if") - (line[2] == "endif")
    declaration = f"layout(location = 0) out highp vec4 colour{RENAMED};"
    if text[start:].lstrip().startswith("#"):
        # That code is in a branch. The directive before it is our #line, at the least.
        number = _line_number(text[:start])
        return f"{text[:start]}{declaration}\n#line {number}\n{text[start:]}"
    return f"{text[:start]}{declaration} {text[start:]}"


def _line_number(before: str) -> int:
    *_, last = re.finditer(r"^#line (\d+).*\n", before, re.MULTILINE)
    return int(last[1]) + before.count("\n", last.end())
