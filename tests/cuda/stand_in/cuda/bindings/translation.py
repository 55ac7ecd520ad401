"""From a kernel's PTX to C. Tiny floats are kept in spite of .ftz, and what is approximate is exact."""

import re
from pathlib import Path

_TYPE = re.compile(r"[busf](8|16|32|64)|pred|bf16|b?f16x2")
_STORED = {"pred": "u32", "f16": "u16", "bf16": "u16", "f16x2": "u32", "bf16x2": "u32"}
#: One thread runs at a time, so these change nothing.
_IDLE = {"rn", "ftz", "approx", "full", "uni", "sync", "aligned", "nc", "ca", "cg", "cs", "gpu", "cta", "sys"}
_IDLE |= {"relaxed", "release", "acq_rel", "sc", "gl"}
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "mul.lo": "*", "and": "&", "or": "|", "xor": "^"}
_ORDERS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_WHOLE = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
#: T is the instruction's type, and N its bits.
_ANY = {name: f"{{0}} {sign} {{1}}" for name, sign in _SIGNS.items()} | {"mov": "{0}", "neg": "-{0}"}
_INTEGERS = _ANY | {
    "mad.lo": "{0} * {1} + {2}",
    "mul.hi": "(__int128){0} * {1} >> N",
    "div": "{1} ? {0} / {1} : -1",
    "rem": "{1} ? {0} % {1} : -1",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "abs": "{0} < 0 ? -{0} : {0}",
    "not": "~{0}",
    "shl": "(u32){1} < N ? {0} << {1} : 0",
    "shr": "(u32){1} < N ? {0} >> {1} : -({0} < 0)",
    "popc": "__builtin_popcountl({0})",
    "clz": "{0} ? __builtin_clzl({0}) - 64 + N : N",
    "bfind.shiftamt": "{0} ? __builtin_clzl({0}) - 64 + N : -1",
    "brev": "({{ T made = 0; for (int at = 0; at < N; at++) made = made << 1 | {0} >> at & 1; made; }})",
    "bfi": "({{ T mask = ((unsigned __int128)1 << {3}) - 1 << {2}; {1} & ~mask | {0} << {2} & mask; }})",
    "prmt": "permute({0}, {1}, {2})",
    **{f"cvta{way}.{space}": "{0}" for way in ("", ".to") for space in ("global", "local", "const")},
    "cvta.shared": "{0} + self->shared",
    "cvta.to.shared": "{0} - self->shared",
    "vote.ballot": "ballot({0}, {1})",
}
#: F ends the name of a function of floats.
_FLOATS = _ANY | {"div": "{0} / {1}", "rcp": "1 / {0}", "rsqrt": "1 / sqrt({0})", "fma": "fmaF({0}, {1}, {2})"}
_FLOATS |= {"abs": "fabsF({0})", "sqrt": "sqrtF({0})", "min": "fminF({0}, {1})", "max": "fmaxF({0}, {1})"}
_PREDICATES = _ANY | {"not": "!{0}", "mov": "!!{0}", "vote.any": "!!ballot({0}, {1})", "vote.all": "!ballot(!{0}, {1})"}
_SPECIAL = {"%laneid": "self->lane", "%envreg1": "(workspace >> 32)", "%envreg2": "(u32)workspace"}
_SPECIAL |= {
    f"%{name}.{letter}": f"{'self->' * (name[0] != 'n')}{name}[{axis}]"
    for name in ("tid", "ntid", "ctaid", "nctaid")
    for axis, letter in enumerate("xyz")
}
_VARIABLE = re.compile(
    r"\.(const|global|shared|local|param)\s+(?:\.align\s+\d+\s+)?\.([busf]\d+)\s+([\w$]+)(?:\[(\d*)\])?(?:\s*=([^;]*))?"
)


def variables_of(ptx):
    """The space, type, name, bytes and first values of each."""
    for found in _VARIABLE.finditer(ptx):
        space, type, name, length, values = found.groups()
        yield space, type, name, int(type[1:]) // 8 * int("1" if length is None else length or 0), values


def _stored(type):
    return _STORED.get(type) or type.replace("b", "u")


class Translation:
    def __init__(self, ptx, name, symbols):
        """`symbols` are the variables of the module, in the order in which a launch is given their addresses."""
        head, body = re.search(rf"(?s)\.entry {re.escape(name)}(\(.*?)\{{(.*?)\}}\s*(?:\.visible|\Z)", ptx).groups()
        parameters = list(variables_of(head))
        self.parameter_bytes, self._registers = [each[3] for each in parameters], {}
        self._places = {each[2]: f"parameters[{number}]" for number, each in enumerate(parameters)}
        self._places |= {symbol: f"variables[{number}]" for number, symbol in enumerate(symbols)}
        used = 0
        for _, _, own, size, _ in sorted((v for v in variables_of(ptx) if v[0] == "shared"), key=lambda v: not v[3]):
            self._places[own], used = str(used), used + size + -size % 16
        self._cooperates = bool(re.search(r"\b(bar|barrier|shfl|vote|mma)\.|%laneid", body))
        self._used = set(re.findall(r"[%\w$]+", body))
        lines = "\n".join(map(self._statement, re.findall(r"[{}]|[\w$]+:(?!:)|[^\s;][^;]*", body)))
        runtime = Path(__file__).with_name("threads.c").read_text()
        self.code = f"#define COOPERATES {self._cooperates:d}\n{runtime}\nstatic void kernel(void) {{\n{lines}\n}}\n"

    def _statement(self, text):
        if text in "{}" or text.endswith(":"):
            return f"{text};"
        guard, mnemonic, rest = re.fullmatch(r"(?s)(?:@(\S+)\s+)?([^\s{]+)\s*(.*)", text).groups()
        try:
            if mnemonic.startswith("."):
                return self._declaration(text)
            code = self._instruction(mnemonic.split("."), re.findall(r"\{.*?\}|\[.*?\]|[^,\s]+", rest))
        except (LookupError, ValueError) as error:
            raise NotImplementedError(f"the stand-in for CUDA cannot run `{text}`") from error
        return f"if ({self._get(guard, 'pred')}) {{ {code} }}" if guard else code

    def _declaration(self, text):
        if text.startswith((".pragma", ".shared")):
            return ""
        if text.startswith(".local"):
            ((_, _, name, size, _),) = variables_of(text)
            self._places[name] = f"(u64){name}"
            return f"_Alignas(16) char {name}[{size}];"
        (type, listed), names = re.findall(r"(?s)^\.reg\s*\.(\w+)\s+(.*)", text)[0], []
        for name, count in re.findall(r"([%\w$]+)(?:<(\d+)>)?", listed):
            names += [own for n in range(int(count)) if (own := f"{name}{n}") in self._used] if count else [name]
        self._registers |= {name: ("r_" + name.replace("%", "$"), _stored(type)) for name in names}
        return "".join("{1} {0};".format(*self._registers[name]) for name in names)

    def _get(self, operand, type):
        type = _stored(type)
        if operand.startswith("!"):
            return "!" + self._get(operand[1:], type)
        if operand.startswith("{"):
            bits = int(type[1:]) // len(parts := _parts(operand))
            return "({})".format(
                "|".join(f"(u64){self._get(p, f'u{bits}')} << {bits * n}" for n, p in enumerate(parts))
            )
        if operand in self._registers:
            return _cast(*self._registers[operand], type)
        if re.match("0[fFdD]", operand):
            return _cast(f"0x{operand[2:]}ul", "u64", type)
        known = operand if re.match(r"-?\d", operand) else _SPECIAL.get(operand) or self._places[operand]
        return f"({type})({known})"

    def _set(self, operand, type, value):
        type = _stored(type)
        if operand.startswith("{"):
            bits = int(type[1:]) // len(parts := _parts(operand))
            whole = _cast(f"({type})({value})", type, "u64")
            return "".join(self._set(part, f"u{bits}", f"{whole} >> {bits * n}") for n, part in enumerate(parts))
        if operand == "_":
            return ""
        name, own = self._registers[operand]
        return f"{name} = {_cast(f'({type})({value})', type, own)};"

    def _instruction(self, words, operands):
        types = [word for word in words if _TYPE.fullmatch(word)]
        words = [word for word in words if word not in types and word not in _IDLE]
        name, (target, *sources) = ".".join(words), operands or [""]
        if name in (
            plain := {"bra": f"goto {target};", "ret": "return;", "trap": "stop(719);", "membar": "", "fence": ""}
        ):
            return plain[name]
        if name in ("bar", "barrier") and not sources:
            return "wait_at(AT_BLOCK);"
        if name == "bar.warp":
            return f"share(0, {self._get(target, 'u32')});"
        if words[0] in ("ld", "st", "atom", "red"):
            return self._access(words, types[0], operands)
        if words[0] == "mma":
            return self._multiply(types, *map(_parts, operands))
        type = types[-1]
        values = [self._get(source, type) for source in sources]
        if words[0] == "shfl":
            first, _, second = target.partition("|")
            got = f"u64 got = shuffle('{words[1][0]}', {', '.join(values)});"
            return f"{{ {got} {self._set(first, type, 'got')} {self._set(second or '_', 'pred', 'got >> 32')} }}"
        if words[0] == "cvt":
            return self._set(target, types[0], _converted(words[1:], *types, values))
        if name in ("mul.wide", "mad.wide"):
            wide = f"{type[0]}{2 * int(type[1:])}"
            added = self._get(sources[2], wide) if sources[2:] else 0
            return self._set(target, wide, f"({wide}){values[0]} * {values[1]} + {added}")
        if name == "selp":
            return self._set(target, type, f"{self._get(sources[2], 'pred')} ? {values[0]} : {values[1]}")
        if words[0] == "setp":
            return self._set(target, "pred", _compared(*words[1:], type, *values))
        if name == "set.eq" and types == ["u32", "f16x2"]:
            halves = (
                f"(from_f16({values[0]} >> {n}) == from_f16({values[1]} >> {n})) * 0xffffu << {n}" for n in (0, 16)
            )
            return self._set(target, "u32", " | ".join(halves))
        if "f16" in type:
            return self._set(target, type, {"fma": f"fma_{type}({', '.join(values)})"}[name])
        formula = {"f": _FLOATS, "p": _PREDICATES}.get(type[0], _INTEGERS)[name]
        formula = formula.replace("T", _stored(type)).replace("N", type[1:]).replace("F", "f" * (type == "f32"))
        return self._set(target, type, formula.format(*values))

    def _access(self, words, type, operands):
        (place,) = (each for each in operands if each.startswith("["))
        base, _, offset = place[1:-1].replace(" ", "").partition("+")
        address, type = f"{self._get(base, 'u64')} + {offset or 0}", _stored(type)
        cells = _parts(operands[words[0] in ("st", "red")])
        size = int(type[1:]) // 8 * len(cells)
        if "shared" in words:
            address = f"self->shared + checked((u32)({address}), 0, SHARED, {size})"
        elif "param" not in words and base not in self._places:
            address = f"checked({address}, arena, arena_bytes, {size})"
        waits = bool({"volatile", "acquire"} & set(words))
        start = (
            f"{'wait_at(READY);' * (waits and self._cooperates)} {'volatile' * waits} {type}* at = (void*)({address});"
        )
        known = ("global", "shared", "local", "const", "param", "v2", "v4", "volatile", "acquire")
        match [word for word in words if word not in known]:
            case ["ld"]:
                work = "".join(self._set(cell, type, f"at[{n}]") for n, cell in enumerate(cells))
            case ["st"]:
                work = "".join(f"at[{n}] = {self._get(cell, type)};" for n, cell in enumerate(cells))
            case [kind, operation]:
                formula = (_INTEGERS | {"exch": "{1}", "cas": "{0} == {1} ? {2} : {0}"})[operation]
                new = formula.format("old", *(self._get(one, type) for one in operands[operands.index(place) + 1 :]))
                work = f"{type} old = *at; *at = {new}; {self._set(cells[0] if kind == 'atom' else '_', type, 'old')}"
            case unknown:
                raise KeyError(unknown)
        return f"{{ {start} {work} }}"

    def _multiply(self, types, targets, lefts, rights, sums):
        shared = [*enumerate(lefts), *enumerate(rights, 4)]
        code = "".join(f"self->given[{n}] = {self._get(word, 'u32')};" for n, word in shared)
        code += "share(self->given[0], -1);"
        dots = [f"dot_{types[1]}({cell}, {len(lefts)}, {len(rights)})" for cell in range(4)]
        for n, (target, old) in enumerate(zip(targets, sums, strict=True)):
            type = "u32" if types[0] == "f16" else types[0]
            before = self._get(old, type)
            if types[0] == "f16":
                new = "|".join(
                    f"to_f16(from_f16({before} >> {16 * h}) + {dots[2 * n + h]}) << {16 * h}" for h in (0, 1)
                )
            else:
                new = f"{before} + {'(s32)' * (type == 's32')}{dots[n]}"
            code += self._set(target, type, new)
        return code


def _parts(operand):
    return re.findall(r"[^{},\s]+", operand)


def _cast(value, own, wanted):
    """Floats keep their bits."""
    if own == wanted:
        return value
    if own[0] == "f":
        value = f"BITS(u{own[1:]}, {own}, {value})"
    return f"BITS({wanted}, u{wanted[1:]}, {value})" if wanted[0] == "f" else f"({wanted}){value}"


def _compared(order, type, a, b):
    if "f16" in type:
        raise KeyError(type)
    holds = f"{a} {_ORDERS[order.removesuffix('u')]} {b}"
    if type[0] != "f":
        return holds
    return f"isunordered({a}, {b}) || {holds}" if order.endswith("u") else f"!isunordered({a}, {b}) && {holds}"


def _converted(modes, wanted, own, values):
    value = f"from_{own}({values[0]})" if "f16" in own else values[0]
    for mode in modes:
        value = f"{_WHOLE[mode]}({value})"
    if wanted.endswith("x2"):
        return f"to_{wanted[:-2]}({value}) << 16 | to_{wanted[:-2]}({values[1]})"
    if "f16" in wanted:
        return f"to_{wanted}({value})"
    if "f" in own and wanted[0] != "f":
        bits = int(wanted[1:]) - (wanted[0] == "s")
        least, most = -(wanted[0] == "s") << bits, (1 << bits) - 1
        return f"isnan({value}) ? 0 : {value} >= {most}. ? {most}ul : ({wanted})fmax({value}, {least}.)"
    return value
