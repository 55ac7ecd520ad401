"""One PTX instruction with its operands, as plain data."""

from dataclasses import dataclass

#: A type's place here is its number in the XML and the C#. The first sixteen are the original tool's.
TYPES = (
    *("f32", "pred", "none", "b32", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64", "f16", "b16", "f64", "b64"),
    *("b8", "f8", "bf16", "f16x2", "bf16x2", "tf32", "e4m3x2", "e5m2x2", "u16x2", "s16x2"),
)
_BITS = {"pred": 1, "e4m3": 8, "e5m2": 8}


def element(type_: str) -> tuple[str, int]:
    """The type of a packed value's parts, and how many there are."""
    return type_.removesuffix("x2"), 1 + type_.endswith("x2")


def bits(type_: str) -> int:
    part, count = element(type_)
    return count * (_BITS.get(part) or int(part.lstrip("bfstu")))


def is_float(type_: str) -> bool:
    return type_.startswith(("f", "bf", "tf", "e"))


@dataclass(frozen=True)
class Register:
    type: str
    is_destination: bool = False
    negated: bool = False

    @property
    def width(self) -> int:
        """PTX keeps 8-bit values in wider registers."""
        return 1 if self.type == "pred" else max(16, bits(self.type))

    def __str__(self) -> str:
        return f"{'!' * self.negated}_{'sd'[self.is_destination]}{self.type.replace('pred', 'Pred')}"


@dataclass(frozen=True)
class Variant:
    mnemonic: str
    #: A string is a constant, as PTX spells it.
    operands: tuple[Register | str, ...]

    @property
    def opcode(self) -> str:
        return self.mnemonic.partition(".")[0]

    @property
    def modifiers(self) -> list[str]:
        return [part for part in self.mnemonic.split(".")[1:] if part not in TYPES]

    @property
    def types(self) -> list[str]:
        return [part for part in self.mnemonic.split(".")[1:] if part in TYPES]

    @property
    def destination(self) -> Register | None:
        return next((each for each in self.operands if isinstance(each, Register) and each.is_destination), None)

    @property
    def sources(self) -> list[Register]:
        return [each for each in self.operands if isinstance(each, Register) and not each.is_destination]

    @property
    def free_sources(self) -> list[Register]:
        """Those that may hold any value: the last operand of a .sync instruction names the lanes to wait for."""
        has_mask = "sync" in self.modifiers and isinstance(self.operands[-1], Register)
        return self.sources[:-1] if has_mask else self.sources

    def spelled(self, destination: str, sources: list[str]) -> str:
        """As PTX, with these names for its registers."""
        names = iter(sources)
        operands = [
            each if isinstance(each, str) else destination if each.is_destination else "!" * each.negated + next(names)
            for each in self.operands
        ]
        return f"{self.mnemonic} {', '.join(operands)};"

    def __str__(self) -> str:
        return f"{self.mnemonic} {', '.join(map(str, self.operands))}"
