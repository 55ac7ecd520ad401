import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo.instruments.ptx import spec
from pytest_mangekyo.instruments.ptx.spec import SpecError

SAMPLE = """\
// Both /* forms */ of comment; /* opens nothing here
[class=add, popularity=3, ticks=15] add.(rn|rz).(|sat).(f32) _d$3, _s$3, _s$3;
[class=set,popularity=1]
/* over lines, with // inside
*/ [subpopularity=5]setp.(CmpOpB).(b32) _dPred, _s$2, _s$2; // trailing

[subpopularity=1] setp.nan.and.f32 _dPred, _sf32, _sf32, (!|)_sPred;
[class=add] max.NaN.f32 _df32, _sf32, 0f3f800000;
"""


def texts(source):
    return [str(entry.variant) for entry in spec.parse(source).entries]


def test_a_spec_expands_with_the_leftmost_group_slowest():
    assert texts(SAMPLE) == [
        *(f"add.{how}.f32 _df32, _sf32, _sf32" for how in ("rn", "rn.sat", "rz", "rz.sat")),
        "setp.eq.b32 _dPred, _sb32, _sb32",
        "setp.ne.b32 _dPred, _sb32, _sb32",
        "setp.nan.and.f32 _dPred, _sf32, _sf32, !_sPred",
        "setp.nan.and.f32 _dPred, _sf32, _sf32, _sPred",
        "max.NaN.f32 _df32, _sf32, 0f3f800000",
    ]


def test_attributes_last_until_changed_and_popularity_is_honoured():
    read = spec.parse(SAMPLE)
    # 65,536 tickets shared 3 : 1 : 1, and the second class's 5 : 5 : 1 : 1.
    found = [(each.name, each.count, each.popularity) for each in read.classes]
    assert found == [("add", 4, 39321), ("set", 4, 13107), ("add", 1, 13107)]
    assert [each.subpopularity for each in read.entries] == [9830] * 4 + [5461, 5461, 1092, 1092, 13107]
    assert [each.popularity for each in spec.parse(SAMPLE, legacy_popularity=True).classes] == [21845] * 3
    assert spec.parse("[class=a,popularity=0] abs.f32 _df32, _sf32;").entries[0].subpopularity == 0


@pytest.mark.parametrize(
    ("template", "expanded"),
    [
        ("(abs|neg).(f32) _d$2, _s$2", ["abs.f32 _df32, _sf32", "neg.f32 _df32, _sf32"]),
        ("(a).(b).(c).(d).(e).(f).(g).(h).(i).(f64) _d$10", ["a.b.c.d.e.f.g.h.i.f64 _df64"]),
        ("mul.wide.(s)16 _d$132, _s$116", ["mul.wide.s16 _ds32, _ss16"]),
        ("x.$1 _d(u8)", ["x.u8 _du8"]),
        ("cvt.(f32).($1|u08) _d$1, _s$2", ["cvt.f32.f32 _df32, _sf32", "cvt.f32.u08 _df32, _su8"]),
        ("x.$7.y.(|)..z.(|) _df32", ["x.y.z _df32"] * 4),
        ("x.(Vector|v8) _df32", ["x.v2 _df32", "x.v4 _df32", "x.v8 _df32"]),
    ],
)
def test_groups_and_references(template, expanded):
    assert texts(f"{template};") == expanded


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").rstrip().encode(),
        lambda text: text.replace(" ", " \t").replace("=", " = ").replace("|", " | ").replace(";", " ;").encode(),
        lambda text: re.sub(r"(?<==)\w+|(.)", lambda found: found[1].upper() if found[1] else found[0], text).encode(),
        lambda text: f"// caf\xe9\n{text}".encode("latin-1"),
    ],
    ids=["bom", "utf-16 and crlf", "cr", "spacing", "capitals", "latin-1"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "spec.txt").write_bytes(saved(SAMPLE))
    assert spec.load(tmp_path / "spec.txt") == spec.parse(SAMPLE)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("add.f32 _df32, _sf32^", "ends with a semicolon"),
        ("abs.f32 _df32, _sf32; ^neg.f32 _df32, _sf32;", "only a comment may follow"),
        ("add.^(rn|rz.f32 _df32;", "not closed"),
        ("add.^(rn|(rz)).f32 _df32;", "do not nest"),
        ("add.rn^).f32 _df32;", "closes no group"),
        ("add.rn^|rz _df32;", "inside a group"),
        ("set.^CmpOpF.f32 _df32;", "write (CmpOpF)"),
        ("add.(rn|rz).(f32) _d$2, _s$2, ^_s$3;", "has no type"),
        ("add.(rn|rz).(f32) _d$2, ^_s$1;", "unknown type, rn"),
        ("add.(f32) _d^$0;", "counted from 1"),
        ("add.^($2).(f32) _d$2;", "to its left"),
        ("ld.global.(f32) _d$1, ^[_su64];", "expected an operand"),
        ("add.f32 _df32, ^, _sf32;", "expected an operand"),
        ("add.f32 _df32, ^(!|)_sf32;", "only a source predicate"),
        ("add.f32 _sf32, ^_df32;", "only the first operand"),
        ("  ^exit;", "has no operands"),
        ('^a"<b> _df32;', "expected a mnemonic"),
        ("^[class=a add.f32 _df32;", "[ is not closed"),
        ("[class=a, ^popularity=lots]", "is a number"),
        ("[^class=a popularity=3]", "key=value"),
        ("[^class=a\x1bb]", "control characters"),
        ("/* closed */ ^/* open", "never closed"),
        ("^x" + ".(IType)" * 100 + " _df32;", "a spec may have 20,000"),
        ("^x" + ".y" * 600 + " _df32;", "1,000 characters"),
        ("x.(yyyyyyyyyy)^(" + "$1" * 200 + ")(" + "$2" * 200 + ") _df32;", "expands to over"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_gives_its_line_column_and_cause(line, cause):
    with pytest.raises(SpecError, match=rf"^my.txt:3:{line.index('^') + 1}: .*{re.escape(cause)}"):
        spec.parse(f"/* one\r\n two */\n{line.replace('^', '')}\n", "my.txt")


def test_too_many_variants_are_refused_before_any_is_built(monkeypatch):
    monkeypatch.setattr(spec.Template, "variants", None)
    with pytest.raises(SpecError, match=r":8:1: this makes 21,952 variants"):
        spec.parse("x.(CmpOpF).(CmpOpF).(CmpOpF) _df32;\n" * 9)


def test_a_file_that_is_no_spec(tmp_path):
    (tmp_path / "empty").write_text("// nothing\n[class=a]")
    (tmp_path / "huge").write_bytes(b" " * (spec.LARGEST_FILE + 1))
    for name, cause in dict(empty="holds no template", huge="larger than", absent="cannot read").items():
        with pytest.raises(SpecError, match=cause):
            spec.load(tmp_path / name)


def test_only_selects_classes_and_mnemonics_up_to_a_dot():
    read = spec.parse(SAMPLE)
    assert [entry.id for entry in read.only("SET + add.rz")] == [2, 3, 4, 5, 6, 7]
    with pytest.raises(SpecError, match=r"'add\.r' is no class .* add, set$"):
        read.only("add.r")


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(["", "a", "rn", "v2"]), min_size=1, max_size=2), max_size=7))
def test_groups_multiply(groups):
    template = "op." + ".".join(f"({'|'.join(group)})" for group in groups) + " _df32;"
    wanted = [".".join(["op", *filter(None, chosen)]) + " _df32" for chosen in itertools.product(*groups)]
    assert texts(template) == wanted


@settings(max_examples=200)
@given(st.integers(0, len(SAMPLE)), st.integers(0, 3), st.text("()|$[]/*;,=!_.\n 019sd\x00\u0663", max_size=3))
def test_any_damage_is_read_or_refused_at_a_place_in_the_file(at, cut, put):
    damaged = SAMPLE[:at] + put + SAMPLE[at + cut :]
    try:
        read = spec.parse(damaged)
    except SpecError as error:
        line, column = map(int, str(error).split(":")[1:3])
        assert 1 <= column <= len(damaged.split("\n")[line - 1]) + 1
    else:
        assert sum(entry.subpopularity for entry in read.entries) <= spec.TICKETS
        assert sum(each.count for each in read.classes) == len(read.entries)
