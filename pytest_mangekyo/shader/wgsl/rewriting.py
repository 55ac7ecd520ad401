"""Edits of WGSL's text. None adds a line, so that wgpu's messages still point into the user's file."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence

from ...errors import ShaderError
from .evaluation import Evaluator
from .layout import layout_of
from .syntax import Declaration, Node, WgslModule, parsed

#: A span, and what takes its place.
_Edit = tuple[int, int, str]
_DIRECTIVE = re.compile(r"^[ \t]*(?:enable\s|requires\s|diagnostic\s*\()[^;\n]*;", re.MULTILINE)
#: Our names begin so.
OWN = "mangekyo_"


def with_preamble(source: str, preamble: str) -> str:
    """The order of declarations is free, so it goes last. Directives must come first."""
    return "".join(_DIRECTIVE.findall(preamble)) + source + f"\n{_DIRECTIVE.sub('', preamble)}" * bool(preamble)


def rebound(module: WgslModule, slots: Mapping[str, tuple[int, int]]) -> WgslModule:
    """`slots` gives variables a new group and binding. Push constants among them become a storage buffer."""
    edits = []
    for name, (group, binding) in slots.items():
        declared = module.declarations[name]
        old = [declared.attributes[one] for one in ("group", "binding") if one in declared.attributes]
        edits += [(one.start, one.end, "") for one in old]
        end, space = (declared.start, "") if old else (declared.name.start, "var<storage> ")
        edits.append((declared.start, end, f"@group({group}) @binding({binding}) {space}"))
    return _edited(module, edits)


def with_stated_alignments(module: WgslModule) -> WgslModule:
    """Each member gets the @align that it has anyway through one within its type."""
    members, evaluator = [one for struct in module.every("struct") for one in struct.members], Evaluator(module)
    edits = []
    for member in members if any("align" in one.attributes for one in members) else ():
        if member.type and member.attributes.keys().isdisjoint(("align", "location", "builtin")):
            with contextlib.suppress(ShaderError):
                edits.append(
                    (member.name.start, member.name.start, f"@align({layout_of(evaluator, member.type).align}) ")
                )
    return _edited(module, edits)


def without_extension(module: WgslModule, name: str) -> WgslModule:
    if name not in module.enabled:
        return module
    others = [other for other, span in module.enabled.items() if span == module.enabled[name] and other != name]
    return _edited(module, [(*module.enabled[name], "".join(f"enable {other};" for other in others))])


def rebased(module: WgslModule, entry: str, first_group: str, all_groups: Sequence[int] | None = None) -> WgslModule:
    """To run as a piece of a larger grid, whose ids and count it goes on seeing. `first_group` is a vec3u's source."""
    function, evaluator = module.declarations[entry], Evaluator(module)
    assert function.value
    # Each edit gets names of its own, since a piece may be cut again.
    prefix = f"{OWN}{len(module.source)}_"
    sizes = [f"u32({_source_of(size)})" for size in function.attributes["workgroup_size"].arguments]
    changes = {
        "workgroup_id": f"+= {first_group}",
        "global_invocation_id": f"+= {first_group} * {prefix}size()",
        **({"num_workgroups": f"= {vector(all_groups)}"} if all_groups else {}),
    }
    edits, statements = [], []
    for parameter in function.members:
        name = parameter.name.text
        lines = [
            f"{prefix}new_{name}{path} {changes[one]};"
            for path, one in built_ins(evaluator, parameter)
            if one in changes
        ]
        if lines:
            edits.append((parameter.name.start, parameter.name.end, prefix + name))
            statements += [f"var {prefix}new_{name} = {prefix}{name};", *lines, f"let {name} = {prefix}new_{name};"]
    edits.append((function.value.start + 1, function.value.start + 1, " ".join(statements)))
    # In a function of its own, where no parameter can hide a constant.
    return parsed(
        _edited(module, edits).source + f"\nfn {prefix}size() -> vec3u {{ return {vector([*sizes, 1, 1][:3])}; }}"
    )


def vector(numbers: Sequence[object]) -> str:
    return "vec3u({}, {}, {})".format(*numbers)


def _source_of(node: Node) -> str:
    parts = [_source_of(part) for part in node.parts]
    if node.kind in ("name", "number"):
        return node.text + f"<{', '.join(parts)}>" * bool(parts)
    forms = {"call": "{0}({rest})", "member": "{0}.{text}", "index": "{0}[{rest}]", "unary": "({text}{0})"}
    return forms.get(node.kind, "({0} {text} {rest})").format(parts[0], text=node.text, rest=", ".join(parts[1:]))


def members_of(evaluator: Evaluator, declared: Declaration) -> list[tuple[str, Declaration]]:
    """A parameter or a result, or else the members of its struct, each with the text that leads there."""
    assert declared.type
    struct = evaluator.module.declarations.get(evaluator.resolved(declared.type).text)
    return [(f".{one.name.text}", one) for one in struct.members] if struct else [("", declared)]


def built_ins(evaluator: Evaluator, parameter: Declaration) -> list[tuple[str, str]]:
    marked = ((path, one.attributes.get("builtin")) for path, one in members_of(evaluator, parameter))
    return [(path, mark.arguments[0].text) for path, mark in marked if mark and mark.arguments]


def _edited(module: WgslModule, edits: Iterable[_Edit]) -> WgslModule:
    source = module.source
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + "\n" * source.count("\n", start, end) + source[end:]
    return parsed(source)
