"""Every kernel that we generate, through NVIDIA's assembler."""

import subprocess

import pytest

from gates.ptx import test_ptx
from pytest_mangekyo.instruments.ptx import assembly, inputs, kernel, spec
from pytest_mangekyo.instruments.ptx.assembly import Rejected
from pytest_mangekyo.instruments.ptx.chain import CONSTANTS, Chain, Form, carried
from pytest_mangekyo.instruments.ptx.cubin import instruction_counts

from ..pins import pin, workloads
from .support import variant

HOPPER = kernel.PtxTarget(90, (8, 5))


@pytest.fixture
def assembler(ptxas, tmp_path):
    def assemble(ptx, architecture=90):
        (tmp_path / "in.ptx").write_text(ptx)
        command = [ptxas, f"-arch=sm_{architecture}", "-Werror", "in.ptx", "-o", "out.cubin"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        if done.returncode:
            raise Rejected.of(done.stderr)
        return (tmp_path / "out.cubin").read_bytes()

    return assemble


class NotYet(Exception):
    pass


@pytest.fixture
def build_all(assembler, monkeypatch):
    """Builds as the product does, but gives ptxas many modules at a time: it is slow to start."""
    counts = {}
    monkeypatch.setattr(assembly, "instruction_counts", counts.__getitem__)

    def known(ptx):
        if ptx not in counts:
            raise NotYet(ptx)
        return ptx

    def assemble_together(modules):
        bodies = [ptx.removeprefix(HOPPER.header).replace(".entry ", f".entry m{n}_") for n, ptx in enumerate(modules)]
        found = instruction_counts(assembler(HOPPER.header + "".join(bodies)))
        counts.update({ptx: {name: found[f"m{n}_{name}"] for name in kernel.LINKS} for n, ptx in enumerate(modules)})

    def build(path):
        variants, built = [entry.variant for entry in spec.load(path).entries], {}
        while waiting := [each for each in variants if each not in built]:
            wanted = []
            for each in waiting:
                try:
                    built[each] = assembly.build(each, HOPPER, known)
                except NotYet as lack:
                    wanted.append(lack.args[0])
            for at in range(0, len(wanted), 25):
                assemble_together(wanted[at : at + 25])
        return built

    return build


def test_every_variant_of_our_spec_assembles_into_a_whole_chain(build_all):
    built = build_all(spec.OWN)
    assert [each.mnemonic for each in built if built[each][0].is_folded] == ["not.pred"]
    forms = {each.mnemonic: (found.chain.form, round(found.size)) for each, (found, *_) in built.items()}
    rivals = {each.mnemonic: [(it.chain.strands, it.chain.multiplies) for it in built[each][1:]] for each in built}
    assert (rivals["fma.rn.f32"], rivals["neg.f32"], rivals["add.rn.f32"]) == ([(4, False)], [(1, True)], [])
    for mnemonic in ("add.rn.f32", "fma.rn.f32", "mad.lo.s32", "fma.rn.f64", "popc.b32", "shfl.sync.idx.b32"):
        assert forms[mnemonic] == (Form.DIRECT, 1)
    # Chained directly, two of these become one instruction with three sources.
    assert (forms["add.s32"], forms["add.s64"], forms["xor.b32"]) == (("paired", 1), ("paired", 2), ("guarded", 1))
    assert forms["neg.f32"] == forms["cvt.f64.f32"] == (Form.CLOSED, 1)
    # Through the dividend, the reciprocal would be computed once, and a link would be shorter.
    assert forms["div.approx.f32"] == (Form.DIRECT, 5)


def test_every_variant_of_the_original_spec_assembles_into_a_whole_chain(build_all, original_spec):
    built = build_all(original_spec)
    assert len(built) == 228
    assert [str(each) for each in built if built[each][0].is_folded] == []


@pytest.mark.parametrize("architecture", [75, 120])
def test_links_are_counted_in_other_architectures_code(assembler, architecture):
    target = kernel.PtxTarget(architecture, (8, 7))
    sizes = [
        assembly.build(variant(text), target, lambda ptx: assembler(ptx, architecture))[0].size
        for text in ("fma.rn.f32 _df32, _sf32, _sf32, _sf32", "mov.b32 _db32, _sb32")
    ]
    assert [round(size) for size in sizes] == [1, 0]


def test_a_rejection_gives_the_assemblers_reason_once(assembler):
    with pytest.raises(Rejected, match=r"^\.approx modifier required for instruction 'ex2'$"):
        assembly.build(variant("ex2.f32 _df32, _sf32"), HOPPER, assembler)
    assert str(Rejected.of("ptxas x, line 1; error   : Not today\nptxas x, line 2; error   : Not to")) == "Not today"


def test_the_contract_is_pinned():
    """If this changes in a way that can move a score, give ptx_v1 a new version."""
    variants = [entry.variant for entry in spec.load(spec.OWN).entries]
    chains = [Chain(each, Form.CLOSED, carried(each)) for each in variants]
    links = [each.link(0) for each in chains if each.source.width + each.result.width > 2]
    timing = (kernel.timed(chains[0], HOPPER), list(map(inputs.steady, variants)), CONSTANTS)
    code = (list(map(str, variants)), links, timing)
    assert {mark.args[0]: pin(mark, *code) for _, mark in workloads(test_ptx)} == {"ptx_v1": "dae6fb2bd01d"}
