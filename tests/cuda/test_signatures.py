"""What a kernel is found to take, and what a job that gives it something else is told. No card is needed."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo import ShaderError
from pytest_mangekyo.info import Offers
from pytest_mangekyo.job.passes import make_pass
from pytest_mangekyo.shader.cuda.dwarf import About, debug_entries
from pytest_mangekyo.shader.cuda.ptx import PtxModule
from pytest_mangekyo.shader.cuda.reflect import reflected
from pytest_mangekyo.shader.cuda.signatures import last_name
from pytest_mangekyo.shader.recipe import Compiled

from ..support import described_device
from .support import SAXPY, SCALE_PTX, kernel

CARD = described_device(api="cuda", _offers=Offers({"computeCapability": 80}))
CARD = replace(CARD, limits=replace(CARD.limits, push_bytes=4096))
X = np.zeros(64, np.float32)
SOUND = dict(x=X, y=X, a=1)
OVERLOADS = "__global__ void run(int* y) {}\n__global__ void run(float* y) {}"
TEMPLATE = "template <class T> __global__ void run(T* y) {}"
SHARED = kernel("float* y", "extern __shared__ float s[]; y[i] = s[i];")


@pytest.mark.parametrize(
    ("source", "options", "arguments", "message"),
    [
        (SAXPY, {}, SOUND | dict(x=X.astype(np.int32)), r"x\b.*(float32.*int32|int32.*float32)"),
        (SAXPY, {}, dict(x=X, y=X), r"(needs|missing|no value).*\ba\b"),
        (SAXPY, {}, dict(x=X, yy=X, a=1), r"\byy\b"),
        (SAXPY, {}, SOUND | dict(a=X), r"\ba\b.*64"),
        (kernel("unsigned char n, int* y", "*y = n;"), {}, dict(n=256, y=np.int32([0])), r"n\b.*256"),
        (kernel("void* y", "*(int*)y = 1;"), {}, dict(y=[1]), "y: it has no type"),
        (OVERLOADS, dict(entry="run"), dict(y=X), "pass entry= one of its kernels: _Z3runPi, _Z3runPf"),
        (SAXPY, dict(entry="saxpi"), SOUND, "pass entry= one of its kernels: saxpy"),
        (TEMPLATE, {}, dict(y=X), "a template needs its arguments"),
        (f"{TEMPLATE}\n{SAXPY}", dict(entry="run"), dict(y=X), "a template needs its arguments"),
        (SAXPY.replace("void", "void __launch_bounds__(32)"), dict(block=(64, 1, 1)), SOUND, "allow 32 threads"),
        (SHARED, dict(block=(64, 1, 1)), dict(y=X), r"extern __shared__ memory.*shared_bytes="),
        (SHARED, dict(shared_bytes=256), dict(y=X), r"the size of its block matters.*block="),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) and "__global__" not in value else "",
)
def test_a_wrong_job_is_told_why(compiled, source, options, arguments, message):
    entry, launch = options.get("entry"), {name: value for name, value in options.items() if name != "entry"}
    with pytest.raises(ShaderError) as refusal:
        make_pass("k.cu", Compiled(compiled(source), language="PTX", **launch), entry, 64, arguments, CARD)
    assert re.search(message, str(refusal.value).partition("\n")[0])


def test_a_block_that_ptx_fixes_cannot_be_changed():
    code = SCALE_PTX.replace("factor)\n", "factor) .reqntid 32, 2\n").encode()
    with pytest.raises(ShaderError, match=r"fixes its block at \(32, 2, 1\), so block= cannot be \(64, 1, 1\)"):
        make_pass("k.ptx", Compiled(code, language="PTX", block=(64, 1, 1)), None, 64, {}, CARD)


C_TYPES = {"bool": "?", "signed char": "i1", "unsigned short": "u2", "int": "i4", "size_t": "u8", "double": "f8"}
MEMBERS = st.lists(
    st.tuples(st.sampled_from(sorted(C_TYPES)), st.sampled_from([(), (3,), (2, 70)])), min_size=1, max_size=5
)


@settings(max_examples=12)
@given(members=MEMBERS)
def test_a_struct_is_laid_out_as_numpy_aligns_it(compiled, members):
    declared = "".join(f"{type} m{n}{''.join(f'[{k}]' for k in shape)};" for n, (type, shape) in enumerate(members))
    code = compiled(kernel("char first, const T given, T* out", "*out = given;", f"typedef struct {{ {declared} }} T;"))
    expected = np.dtype([(f"m{n}", C_TYPES[type], shape) for n, (type, shape) in enumerate(members)], align=True)
    out, values = reflected(code, None).interface.blocks
    found = [(one.dtype, one.shape, one.offset - expected.alignment) for one in values.fields[1:]]
    assert found == [(type.base, type.shape, offset) for type, offset in expected.fields.values()]
    assert {one.strides[0] for one in out.fields} == {expected.itemsize}


def leb(number):
    return [number] if number < 128 else [number & 127 | 128, *leb(number >> 7)]


@given(st.lists(st.tuples(st.text(st.characters(codec="utf-8", min_codepoint=1)), st.integers(0, 1 << 40))))
def test_debugging_entries_are_found_at_their_offsets(entries):
    info, expected = [0] * 11, {}
    for name, size in entries:
        expected[len(info)] = {About.NAME: name, About.BYTES: size}
        info += [*leb(300), *name.encode(), 0, *leb(size)]
    sections = {"abbrev": [*leb(300), 0x24, 0, About.NAME, 0x08, About.BYTES, 0x0F, 0, 0, 0], "info": info}
    ptx = "".join(
        f".section .debug_{name}\n{{\n.b8 {','.join(map('{:d}'.format, data))}\n}}\n" for name, data in sections.items()
    )
    assert {offset: entry.values for offset, entry in debug_entries(ptx).items()} == expected


@given(st.lists(st.from_regex(r"[A-Za-z_][A-Za-z_0-9]{0,12}", fullmatch=True), min_size=2, max_size=4))
def test_a_variable_in_a_namespace_goes_by_its_own_name(words):
    assert last_name("_ZN" + "".join(f"{len(word)}{word}" for word in words) + "E") == words[-1]


@settings(max_examples=30)
@given(st.data())
def test_ptx_reads_alike_whatever_parts_its_words(data):
    gaps = st.sampled_from([" ", "\t", "\n", " /* { .entry ; */ ", " // } .param\n"])
    source = re.sub(r"\s+", lambda _: data.draw(gaps), re.sub(r"/\*.*\*/", "", SCALE_PTX))
    (pointer, values) = reflected(source.encode(), None).interface.blocks
    assert (pointer.names, [(one.name, one.offset) for one in values.fields]) == (
        ("values",),
        [("by", 8), ("factor", 12)],
    )


@settings(max_examples=400)
@given(
    st.integers(0, len(SCALE_PTX) + 60),
    st.integers(0, 40),
    st.sampled_from(["", "{", "}", ";", "[x]", "(", ".align 0 ", "="]),
)
def test_damaged_ptx_is_read_or_refused_with_a_reason(start, length, inserted):
    source = SCALE_PTX.replace("/*", ".const .align 4 .b8 table[16];\n/*").replace(
        "ret;", "ld.const.u32 v, [table]; ret;"
    )
    try:
        found = reflected((source[:start] + inserted + source[start + length :]).encode(), None)
    except ShaderError:
        return
    assert found.kernel.piece.count(".entry") == 1


def test_a_kernel_keeps_only_what_it_reaches():
    others = ".global .u32 near = 1;\n.global .b8 mul[2] = {1, 2};\n.func f() { st.u32 [near], 0; }\n"
    module = PtxModule(SCALE_PTX.replace("/*", others + "/*").replace("ret;", "call f; ret;"))
    assert [one.name for one in module.kernel("shift").variables] == ["near"]
