"""The keywords that a source declares and a variant of it may lack. They may be given, though nothing takes them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .recipe import Compiled
from .repairs import tidied_slang_output
from .source import without_comments

_BLOCK = re.compile(r"\b(?:buffer|uniform|cbuffer)\s+(\w+)[^;{}]{0,80}\{([^{}]*)\}(?:\s*(\w+)[\s\w\[\]]*;)?")
_MEMBER = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?::[^;,]*)?[;,]")
_RESOURCE = re.compile(
    r"(?:\buniform\s+(?:\w+\s+)+?|\bconstant_id\s*[=(]\s*(\w+)[^;=]{0,80}?\s"
    r"|^[ \t]*(?:\[\[.*\]\]\s*)?(?:\w*(?:Buffer|Texture|Sampler)\w*|ParameterBlock)(?:\s*<[^;]*>\s*|\s+))"
    r"(\w+)\s*[;:=\[]",
    re.MULTILINE,
)


def declared_in(text: str) -> Iterator[str]:
    """Also in branches that the preprocessor did not take, of which no compiler can tell."""
    code = without_comments(text)
    for name, members, instance in _BLOCK.findall(code):
        for member in _MEMBER.findall(re.sub(r"\blayout\s*\([^)]*\)", "", members)):
            yield from (member, f"{name}.{member}", f"{instance or name}.{member}")
        yield from (name, instance or name)
    for number, name in _RESOURCE.findall(code):
        yield name
        if number.isdigit():
            yield f"constant_{number}"


def with_parameters(code: bytes, reflection: Mapping[str, Any]) -> Compiled:
    """Slang's output, with the parameters that it dropped from the SPIR-V."""
    names = list(parameter_names(reflection.get("parameters", [])))
    for entry in reflection.get("entryPoints", []):
        names += parameter_names(one for one in entry.get("parameters", []) if "semanticName" not in one)
    return Compiled(tidied_slang_output(code, {name for name, is_bytes in names if is_bytes}), tuple(dict(names)))


def parameter_names(parameters: Iterable[Mapping[str, Any]], prefix: str = "") -> Iterator[tuple[str, bool]]:
    """From Slang's reflection. A member is listed by its dotted path, and that of a constant buffer also alone.

    With each name comes whether it is a ByteAddressBuffer.
    """
    for parameter in parameters:
        name, kind = prefix + parameter.get("name", ""), parameter.get("type", {})
        yield name, kind.get("baseShape") == "byteAddressBuffer"
        if (binding := parameter.get("binding", {})).get("kind") == "specializationConstant":
            yield f"constant_{binding['index']}", False
        if kind.get("kind") in ("constantBuffer", "parameterBlock"):
            kind = kind["elementType"]
            yield from ((member["name"], False) for member in kind.get("fields", []))
        yield from parameter_names(kind.get("fields", []), f"{name}.")
