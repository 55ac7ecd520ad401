"""`mangekyo ptx --no-timing`, and the four formats."""

import csv
import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from pytest_mangekyo.cli import main
from pytest_mangekyo.instruments.ptx import outputs, spec
from pytest_mangekyo.instruments.ptx.finding import Check, Finding, Status
from pytest_mangekyo.instruments.ptx.rows import rows_of

NAME = '@1+"<b>&\\ $types \xe9'
AWKWARD = f"""\
[class={NAME}, popularity=3] selp.u32 _du32, _su32, _su32, !_sPred;
[class=other, popularity=1] cvt.s8.s32 _ds8, _ss32;
bar.sync 0;
"""


@pytest.fixture
def ptx_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spec.txt").write_text(AWKWARD, "utf-8")

    def run(*arguments, status=0):
        assert main(["ptx", *map(str, arguments)]) == status
        return "".join(capsys.readouterr())

    return run


def test_the_original_spec_gives_the_originals_xml(ptx_command, original_spec):
    output = ptx_command(original_spec, "--no-timing", "--legacy-popularity", "--xml", "out.xml")
    assert "228 variants in 18 classes" in output
    root = ElementTree.parse("out.xml").getroot()
    classes, instructions = root.findall("InstructionClasses/Class"), root.findall("Instructions/Instruction")
    names = "add sub mul mad mad div abs neg max min set slt sat rcpl sqrt rsqt trig log"
    counts = (4, 4, 4, 4, 1, 1, 1, 1, 1, 1, 196, 2, 2, 1, 1, 1, 2, 1)
    assert [each.attrib for each in classes] == [
        dict(text=name, count=str(count), popularity="3640", id=str(at))
        for at, (name, count) in enumerate(zip(names.split(), counts, strict=True))
    ]
    roundings = ("rn", "rn.sat", "rz", "rz.sat")
    shown = [(f"{op}.{how}.f32", 0, 910, cat) for cat, op in enumerate(("add", "sub", "mul")) for how in roundings]
    shown += [(f"mad.{half}.{to}", kind, 910, 3) for half in ("lo", "hi") for to, kind in (("s32", 10), ("u32", 6))]
    shown += [("mad.hi.sat.s32", 10, 3640, 4)]
    shown += [(f"{op}.f32", 0, 3640, cat) for cat, op in enumerate(("div.approx", "abs", "neg", "max"), 5)]
    assert [each.attrib for each in instructions[:21]] == [
        dict(text=text, id=str(at), outputType=str(kind), subpopularity=f"{share}.0000000", cat=str(cat))
        for at, (text, kind, share, cat) in enumerate(shown)
    ]
    assert len({each.get("text") for each in instructions}) == 144
    assert sum(float(each.get("subpopularity")) for each in instructions) == 65436


def test_text_stays_text_and_nothing_untimed_has_ticks(ptx_command, tmp_path):
    ptx_command("spec.txt", "--no-timing", "--xml=a.xml", "--csv=new/a.csv", "--json=a.json")
    root = ElementTree.parse("a.xml").getroot()
    assert root.find(".//Class").attrib == dict(text=NAME, count="1", popularity="49152", id="0")
    assert [each.attrib for each in root.find(".//Inputs")] == [{"type": "6"}] * 2 + [dict(type="1", negated="true")]
    assert [each.get("outputType") for each in root.iter("Instruction")] == ["6", "8", "0"]
    assert "ticks" not in (tmp_path / "a.xml").read_text("utf-8")
    first, *_ = csv.DictReader((tmp_path / "new/a.csv").read_text("utf-8").splitlines())
    assert (first["class"], first["inputs"], first.get("latency")) == (f"'{NAME}", "u32 u32 !pred", None)
    saved = json.loads((tmp_path / "a.json").read_text())
    assert (saved["device"], saved["classes"][0]["name"], saved["variants"][2]["output"]) == (None, NAME, None)


def test_the_csharp_compiles_and_holds_what_was_found(tmp_path):
    if not (shutil.which("mcs") and shutil.which("mono")):
        pytest.skip("Mono's C# compiler, mcs, is not on PATH")
    read = spec.parse(AWKWARD + spec.OWN.read_text())
    findings = [Finding(Status.TIMED, "", Check.EXACT, (13.9,), 64.0)] + [Finding(Status.FOLDED)] * len(read.entries)
    rows = rows_of(read, read.entries, findings[:-1])
    outputs.save(tmp_path / "tools.cs", ".cs", outputs.Listing(read.classes, rows, None))
    (tmp_path / "main.cs").write_text("""
        using System; using System.Linq; using InstNS;
        class Program { static void Main() {
            Console.WriteLine(string.Join(" ", Tools.instCats[0].name.Select(letter => (int)letter)));
            foreach (Inst it in Tools.insts.Take(3))
                Console.WriteLine(string.Join("|", it.text, it.ticks, it.outputType, it.inputCount,
                    string.Join(" ", it.inputs), it.hasNegatedInput, Tools.lottery.Count(other => other == it)));
            Console.WriteLine(Tools.insts.Contains(Tools.Draw(new Random(1))));
        } }
    """)
    subprocess.run(["mcs", "-warnaserror", "-out:main.exe", "main.cs", "tools.cs"], cwd=tmp_path, check=True)
    printed = subprocess.run(["mono", "main.exe"], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    first, second, third = (entry.subpopularity for entry in read.entries[:3])
    assert printed.splitlines() == [
        " ".join(str(ord(letter)) for letter in NAME),
        f"selp.u32|4|u32|3|u32 u32 Pred|True|{first}",
        f"cvt.s8.s32||s08|1|s32|False|{second}",
        f"bar.sync||f32|0||False|{third}",
        "True",
    ]


def test_with_no_file_to_write_it_shows_every_row(ptx_command):
    assert "fma.rn.f64 _df64, _sf64, _sf64, _sf64" in ptx_command("--no-timing", "--only", "fp64")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.txt", "cannot read absent.txt: No such file"),
        ("spec.txt --xml spec.txt", "would overwrite the spec"),
        ("spec.txt --xml a --csv ./a", "would overwrite --xml"),
        ("spec.txt --json results.json", "could overwrite a history"),
        ("spec.txt --csv .", "it is a folder"),
        ("spec.txt --csv spec.txt/a", "cannot write spec.txt/a"),
        ("spec.txt --only nothing", "is no class"),
        ("spec.txt --gpu-timeout nan", "seconds above 0"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(ptx_command, tmp_path, arguments, message):
    assert message in ptx_command(*arguments.split(), status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["spec.txt"]
    assert (tmp_path / "spec.txt").read_text("utf-8") == AWKWARD
