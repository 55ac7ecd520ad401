"""One value as it stands in the file: what it means for a member, and how it is spelled."""

import math
import re
from collections.abc import Callable

from .members import PLACES, Member, Value

_MOST_WHOLE = (1 << 32) - 1
_LEADING_NUMBER = re.compile(r"\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_JSON_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))(?:\.(\d+))?([eE][+-]?\d+)?", re.ASCII)
_ESCAPE = re.compile(r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})|\\u([0-9a-fA-F]{4})|\\(.)", re.S)
_UNESCAPED = {'"': '"', "\\": "\\", "/": "/", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
#: The older reader counts braces even inside strings.
_ESCAPED = {code: f"\\u{code:04x}" for code in (*range(0x20), 0x7F, *b"{}")} | str.maketrans(
    {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
)
_SURROGATE = re.compile("[\ud800-\udfff]")
#: Bytes that are not UTF-8 stay as they are in the file, and are shown as Windows' "ANSI" would mean them.
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


def _unescaped(escape: re.Match[str]) -> str:
    high, low, code, letter = escape.groups()
    if letter:
        return _UNESCAPED.get(letter, escape[0])
    return bytes.fromhex(code or high + low).decode("utf-16-be", "replace")


def unquoted(token: str) -> str:
    """A string's text, or a bare word's. Null, an object and an array have none."""
    if token[0] == '"':
        return _ESCAPE.sub(_unescaped, token[1:-1]) if "\\" in token else token[1:-1]
    return "" if token[0] in "{[" or token == "null" else token


def quoted(text: str) -> str:
    escaped = text.translate(_ESCAPED)
    # The older reader takes any quote after a backslash for part of the string, and any quoted name for a member.
    if text.endswith("\\"):
        return f'"{escaped[:-2]}\\u005c"'
    before, quote, ending = escaped.rpartition('"')
    if ending in PLACES:
        return f'"{before}{quote}\\u{ord(ending[0]):04x}{ending[1:]}"'
    return f'"{escaped}"'


def _number(token: str) -> float:
    if token == "true":
        return 1.0
    leading = _LEADING_NUMBER.match(unquoted(token))
    number = float(leading[0]) if leading else 0.0
    return number if math.isfinite(number) else 0.0


def _whole(number: float) -> int:
    return int(min(max(number, 0), _MOST_WHOLE))


def meaning(member: Member, token: str | None) -> Value:
    """Every token means something, as it does to Mangekyo."""
    if token is None:
        return member.default
    kind = type(member.default)
    value: Value
    if kind is str:
        text = unquoted(token)
        value = text if text.isascii() else text.translate(_STRAY_BYTES)
    elif kind is float:
        value = _number(token)
    elif kind is int:
        value = _whole(_number(token))
    else:
        value = token != "false" and (unquoted(token) == "true" or _number(token) != 0)
    return member.default if member.never_blank and not value else value


def spelled(member: Member, value: Value) -> str:
    """A new value, rounded to the member's decimals."""
    kind = type(member.default)
    if isinstance(value, str) != (kind is str):
        raise TypeError(f"{member.name} holds {kind.__name__} values, not {value!r}")
    if isinstance(value, str):
        return quoted(_SURROGATE.sub("\ufffd", value))
    if kind is bool:
        return "true" if value else "false"
    number = value if (kind is int and isinstance(value, int)) or math.isfinite(value) else 0
    return str(_whole(number)) if kind is int else fixed(number, member.decimals, member.digits)


def fixed(number: float, decimals: int, digits: int, grouping: str = "") -> str:
    """With more decimals if it takes those to show so many significant digits."""
    needed = digits - 1 - math.floor(math.log10(abs(number))) if number and digits else 0
    whole, _, fraction = f"{number:{grouping}.{max(decimals, needed)}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(decimals, '0')}"


def respelled(member: Member, token: str | None) -> str:
    """A stored value in the newest layout. A number keeps its own digits, so that nothing is rounded."""
    kind = type(member.default)
    if token is None:
        return spelled(member, member.default)
    if kind is str:
        return quoted(unquoted(token) or (str(member.default) if member.never_blank else ""))
    value, number = meaning(member, token), _number(token)
    # The older reader throws on a number that a double cannot hold.
    digits = _JSON_NUMBER.fullmatch(token) if number else None
    if kind is float and (digits := digits or _JSON_NUMBER.fullmatch(repr(number))):
        return digits[0] if digits[3] else f"{digits[1]}.{(digits[2] or '').ljust(member.decimals, '0')}"
    return token if kind is int and digits and number != value else spelled(member, value)


def well_spelled(member: Member) -> Callable[[str], object]:
    """A quick test that most tokens pass, and that none passes which `respelled` would change."""
    kind = type(member.default)
    if kind is bool:
        return {"true", "false"}.__contains__
    if kind is int:
        return re.compile(r"[1-9][0-9]{0,8}" + "|0" * (not member.never_blank)).fullmatch
    if kind is float:
        return re.compile(rf"-?(?:0|[1-9][0-9]{{0,30}})\.[0-9]{{{member.decimals}}}").fullmatch
    names = "|".join([*PLACES, *[""] * member.never_blank])
    return re.compile(rf'"(?!(?:{names})")[^"\\{{}}\x00-\x1f\x7f]*+"').fullmatch
