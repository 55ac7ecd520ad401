"""The ways to string one instruction into a dependent chain."""

from dataclasses import dataclass
from enum import StrEnum

from .variant import Register, Variant, is_float

#: With any other operand carried, the compiler would do part of their work once, before the loop.
_CARRIED = {"div": 1, "rem": 1, "slct": 2}


class Form(StrEnum):
    #: x = op(x, b)
    DIRECT = "direct"
    #: x = op(x, y); y = op(y, x). Every result is used twice, so two links cannot merge.
    PAIRED = "paired"
    #: @p x = op(x, b), under two predicates in turn, both true.
    GUARDED = "guarded"
    #: x = close(op(x, b)), through an instruction that the compiler cannot see through.
    CLOSED = "closed"


@dataclass(frozen=True)
class Closer:
    name: str
    #: Its cost is this variant's latency on the same device.
    timed_as: Variant


def _plain(mnemonic: str, destination: str, *sources: str) -> Variant:
    return Variant(mnemonic, (Register(destination, is_destination=True), *map(Register, sources)))


PERMUTE = Closer("prmt.b32", _plain("prmt.b32", "b32", "b32", "b32", "b32"))
#: Runs beside the floating-point arithmetic, where prmt runs beside the logic.
MULTIPLY = Closer("mul.lo.u32", _plain("mul.lo.u32", "u32", "u32", "u32"))
#: A mov that packs two halves is a prmt in machine code.
PACK = Closer("mov.b32", PERMUTE.timed_as)
FLIP = Closer("xor.b16", _plain("xor.b32", "b32", "b32", "b32"))
SELECT = Closer("selp.b32", _plain("selp.b32", "b32", "b32", "b32", "pred"))
COMPARE = Closer("setp.ne", _plain("setp.ne.u32", "pred", "u32", "u32"))
#: What the closers' registers hold. The compiler does not know: they are loaded.
CONSTANTS = dict(keep0=0x3210, keep1=0x3210, yes0=0x3FF43C00, yes1=0x3FF43C00, no=0x40044100, zero=0, one=1)


def carried(variant: Variant) -> int | None:
    """Which source takes the last result: None if there is no result, or no source for it."""
    destination, sources = variant.destination, variant.free_sources
    if destination is None or not sources:
        return None
    if variant.opcode in _CARRIED:
        return min(_CARRIED[variant.opcode], len(sources) - 1)
    # Not a predicate beside numbers, whose comparison would be taken out of the loop.
    return next((at for at, source in enumerate(sources) if source.width > 1), 0)


@dataclass(frozen=True)
class Chain:
    variant: Variant
    form: Form
    carried: int
    #: Closed by MULTIPLY in place of PERMUTE.
    multiplies: bool = False
    #: How many such chains take turns in one thread.
    strands: int = 1

    @property
    def result(self) -> Register:
        assert self.variant.destination
        return self.variant.destination

    @property
    def source(self) -> Register:
        return self.variant.sources[self.carried]

    @property
    def partner(self) -> int | None:
        """Another source as wide as the carried one."""
        widths = [source.width for source in self.variant.free_sources]
        return next((at for at, width in enumerate(widths) if at != self.carried and width == self.source.width), None)

    @property
    def closer(self) -> Closer | None:
        if self.form != Form.CLOSED:
            return None
        if 1 in (self.result.width, self.source.width):
            return SELECT if self.result.width == 1 else COMPARE
        if self.result.width == 16:
            return FLIP if self.source.width == 16 else PACK
        return MULTIPLY if self.multiplies else PERMUTE

    @property
    def closed_words(self) -> tuple[int, ...]:
        """The source's 32-bit words that the closer writes. One instruction reads a whole double, so one will do."""
        if self.form != Form.CLOSED:
            return ()
        if self.source.width < 64:
            return (0,)
        return (1,) if is_float(self.source.type) and self.result.width < 64 else (0, 1)

    def registers(self, strand: int) -> list[str]:
        """The sources are s0, s1 and so on. Strands share those that no link writes."""
        written = (self.carried, self.partner if self.form == Form.PAIRED else None)
        return [f"s{at}" + f"_{strand}" * (strand > 0 and at in written) for at in range(len(self.variant.sources))]

    def link(self, number: int, strand: int = 0) -> list[str]:
        names = self.registers(strand)
        own = names[self.carried]
        if self.form == Form.CLOSED:
            return [self.variant.spelled("d", names), *self._closing(own)]
        if self.form == Form.PAIRED and number % 2 == 0:
            assert self.partner is not None
            names[self.carried], names[self.partner] = names[self.partner], own
        guard = f"@guard{number % 2} " if self.form == Form.GUARDED else ""
        return [guard + self.variant.spelled(names[self.carried], names)]

    def _closing(self, own: str) -> list[str]:
        if self.closer == COMPARE:
            return [f"setp.ne.b{self.result.width} {own}, d, {'zero16' if self.result.width == 16 else 0};"]
        if self.closer == FLIP:
            return [f"xor.b16 {own}, d, zero16;"]
        lines = ["mov.b64 {d0, d1}, d;"] if self.result.width == 64 else []
        if self.closed_words == (1,):
            lines.append(f"mov.b64 {{w0, w1}}, {own};")
        lines += map(self._closing_word, self.closed_words)
        whole = {16: f"cvt.u16.u32 {own}, w0;", 32: f"mov.b32 {own}, w0;", 64: f"mov.b64 {own}, {{w0, w1}};"}
        return [*lines, whole[self.source.width]]

    def _closing_word(self, word: int) -> str:
        if self.closer == SELECT:
            return f"selp.b32 w{word}, yes{word}, no, d;"
        if self.closer == PACK:
            return f"mov.b32 w{word}, {{d, zero16}};"
        if self.closer == MULTIPLY:
            return f"mul.lo.u32 w{word}, d, one;"
        if self.result.width == 32:
            return f"prmt.b32 w{word}, d, d, keep{word};"
        # A narrower source must wait for both words, or the compiler would drop one.
        return f"prmt.b32 w{word}, d{word}, d{word if self.source.width == 64 else 1}, keep{word};"

    def advance(self, number: int, sources: list[int], result: int) -> list[int]:
        """What link `number` leaves in the sources, given the result of its instruction."""
        after = list(sources)
        if self.form != Form.CLOSED:
            swapped = self.form == Form.PAIRED and number % 2 == 0
            after[self.partner if swapped and self.partner is not None else self.carried] = result
        elif self.closer == COMPARE:
            after[self.carried] = int(result != 0)
        else:
            words = [sources[self.carried] & 0xFFFFFFFF, 0]
            for word in self.closed_words:
                if self.closer == SELECT:
                    words[word] = CONSTANTS[f"yes{word}" if result else "no"]
                else:
                    words[word] = (result >> 32 * word if self.result.width == 64 else result) & 0xFFFFFFFF
            after[self.carried] = (words[0] | words[1] << 32) % (1 << self.source.width)
        return after

    def reads(self, number: int, sources: list[int]) -> list[int]:
        """The sources as link `number` passes them to its instruction."""
        passed = list(sources)
        if self.form == Form.PAIRED and number % 2 == 0 and self.partner is not None:
            passed[self.carried], passed[self.partner] = passed[self.partner], passed[self.carried]
        return passed
