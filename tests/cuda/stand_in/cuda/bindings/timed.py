"""Runs the PTX timer's kernels on one block, and keeps a clock by which each instruction waits for its sources."""

import re

import numpy as np

WORD = 0xFFFFFFFF
#: Cycles until a result can be used, and cycles between two warps' instructions on one of four schedulers.
USUAL_COSTS = (4, 1)
COSTS = {"popc.b32": (17, 8), "setp.lt.f32": (6, 2), "prmt.b32": (5, 2), "mul.lo.u32": (6, 1), "ld": (300, 1)}


def _real(function, kind=np.float32, raw=np.uint32):
    def compute(*values):
        wide = function(*(value.astype(raw).view(kind).astype(np.longdouble) for value in values))
        return wide if wide.dtype == bool else wide.astype(kind).view(raw)

    return compute


def _permute(a, b, selector):
    picks = [selector >> 4 * place & 15 for place in range(4)]
    picked = [(b << 32 | a) >> 8 * (pick & 7) & 255 for pick in picks]
    return sum(np.where(picks[at] & 8, (byte >> 7) * 255, byte) << 8 * at for at, byte in enumerate(picked))


OPERATIONS = {
    r"add\.[su]\d+": np.add,
    r"sub\.[su]\d+": np.subtract,
    r"(mul|mad)\.(lo\.[su]\d+|wide\.u32)": lambda a, b, c=0: a * b + c,
    r"xor\.b\d+": np.bitwise_xor,
    r"and\.b\d+": np.bitwise_and,
    r"or\.b\d+": np.bitwise_or,
    r"not\.b\d+": np.invert,
    r"shr\.u32": np.right_shift,
    r"popc\.b\d+": np.bitwise_count,
    r"mov\..*|cvt\.u16\.u32": lambda a: a,
    r"setp\.ne\.[bu]\d+": np.not_equal,
    r"selp\..*": lambda a, b, chosen: np.where(chosen, a, b),
    r"prmt\.b32": _permute,
    r"vote\.sync\.ballot\.b32": lambda a, _: np.packbits(a != 0, bitorder="little").view(np.uint32).repeat(32),
    r"add\.rn\.f32": _real(np.add),
    r"mul\.rn\.f32": _real(np.multiply),
    r"fma\.rn\.f32": _real(lambda a, b, c: a * b + c),
    r"sqrt\.approx\.f32": _real(np.sqrt),
    r"setp\.lt\.f32": _real(np.less),
    r"cvt\.rn\.f16\.f32": lambda a: a.astype(np.uint32).view(np.float32).astype(np.float16).view(np.uint16),
    r"cvt\.rn\.f32\.f64": lambda a: a.view(np.float64).astype(np.float32).view(np.uint32),
    r"fns\.b32": lambda a, b, c: a,
}


class Kernel:
    def __init__(self, ptx, name, costs):
        body = re.search(rf"\.entry {name}\(.*?\n{{\n(.*?)\n}}\n", ptx, re.DOTALL)[1]
        self.widths, self.labels, self.code = {}, {}, []
        for statement in (each.strip() for each in body.split(";") if each.strip()):
            guard, mnemonic, rest = re.fullmatch(r"(?:@(\w+) )?(\S+) ?(.*)", statement).groups()
            operands = re.findall(r"\{.*?\}|[^,\s]+", rest)
            if mnemonic == ".reg":
                self.widths |= dict.fromkeys(operands[1:], 1 if operands[0] == ".pred" else int(operands[0][2:]))
            elif mnemonic.endswith(":"):
                self.labels[mnemonic[:-1]] = len(self.code)
            else:
                names = [re.findall(r"\w+", operand) for operand in operands]
                writes = [] if mnemonic.startswith(("st.", "bar.", "bra.", "ret")) else names[0]
                reads = [each for group in names[bool(writes) :] for each in group] + [guard] * bool(guard)
                cost = costs.get(mnemonic) or costs.get(mnemonic.partition(".")[0], USUAL_COSTS)
                # In machine code a mov is only another name for a register.
                is_free = mnemonic.startswith(("mov.", "cvt.u16")) and "zero16" not in rest
                self.code.append((guard, mnemonic, operands, writes, reads, (0, 0) if is_free else cost))

    def run(self, threads, parameters, memory, clock):
        values, ready = {"%tid.x": np.arange(threads, dtype=np.uint64)}, {}
        self._values, self._threads = values, threads
        self._parameters, self._memory = parameters, memory
        sharing, at, trips = max(1, threads // 128), 0, []
        chain = range(self.labels.get("TRIP", 0), next(n for n, each in enumerate(self.code) if "left" in each[4]))
        # Nobody reads what a timed chain ends on, and computing it would take most of the tests' time.
        idle = chain if parameters["trip_count"] > 1 else ()
        while (step := self.code[at])[1] != "ret":
            guard, mnemonic, operands, writes, reads, (latency, interval) = step
            for name in reads:
                clock = max(clock, ready.get(name, 0))
            # The loop's own counting runs beside the chain.
            for name in writes:
                ready[name] = clock + latency * (name not in ("left", "more"))
            clock += interval * sharing
            if writes == ["ended"]:
                # Another context takes the card in two passes of three.
                clock += 7777 * len(self.code) * (int(values["passes"][0]) % 3 != 1)
            if mnemonic == "bra.uni" and operands == ["TRIP"] and values["left"][0] > 1:
                trips.append(clock)
                if len(trips) == 2:
                    # From the second on all trips are alike, so all but the last are jumped over.
                    jump = (trips[1] - trips[0]) * (int(values["left"][0]) - 1)
                    clock, ready = clock + jump, {name: time + jump for name, time in ready.items()}
                    values["left"], trips = np.ones(threads, np.uint64), []
            if mnemonic == "bra.uni":
                at = self.labels[operands[0]] if values[guard][0] else at + 1
                continue
            if at not in idle and mnemonic != "bar.sync" and (not guard or values[guard].all()):
                values["%clock"] = np.full(threads, clock & WORD, np.uint64)
                self._execute(mnemonic, operands, writes)
            at += 1

    def _read(self, operand):
        if operand.startswith("{"):
            low, high = operand[1:-1].split(", ")
            return self._values[low] | self._values[high] << self.widths[low]
        if operand[0].isdigit():
            return np.full(self._threads, int(operand, 0), np.uint64)
        return self._values[operand[1:]] ^ 1 if operand.startswith("!") else self._values[operand]

    def _cells(self, mnemonic, operand):
        base, _, offset = operand[1:-1].partition("+")
        size = int(mnemonic.rpartition(".b")[2]) // 8 * (1 + (".v2." in mnemonic))
        return self._memory.view(f"<u{size}"), (self._values[base] + int(offset or 0)) // size

    def _execute(self, mnemonic, operands, writes):
        if mnemonic.startswith("st."):
            cells, places = self._cells(mnemonic, operands[0])
            cells[places] = self._read(operands[1])
            return
        if mnemonic.startswith("ld.param"):
            result = np.full(self._threads, self._parameters[operands[1][1:-1]])
        elif mnemonic.startswith("ld."):
            result = np.take(*self._cells(mnemonic, operands[1]))
        else:
            function = next(each for pattern, each in OPERATIONS.items() if re.fullmatch(pattern, mnemonic))
            with np.errstate(all="ignore"):
                result = function(*map(self._read, operands[1:]))
        result = result.astype(np.uint64)
        for place, name in enumerate(writes):
            self._values[name] = result >> place * self.widths[name] & (1 << self.widths[name]) - 1
