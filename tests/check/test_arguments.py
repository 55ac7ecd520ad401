"""Bad arguments, baselines and reference scores."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo import cli
from pytest_mangekyo.errors import MangekyoError
from pytest_mangekyo.plugin.check import command
from pytest_mangekyo.qualify import yardsticks
from pytest_mangekyo.qualify.verdicts import as_references

from ..histories.support import save, score
from .stand_in.recorded_nvml import process
from .support import MODEL, write_files

BASELINE, REFERENCE = "speed against the baseline", "speed against the reference"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--level slow", "quick"),
        ("--expect 0", "from 1 up"),
        ("--expect many", "from 1 up"),
        ("--gpu-time 5", "--level burn"),
        ("--level burn --gpu-time inf", "--gpu-time"),
        ("-m formal", "--level chooses"),
        ("--json folder", "cannot write folder"),
        ("--json empty.json/inner.json", "cannot write empty.json"),
        ("--baseline absent", "absent is neither a file"),
        ("--baseline empty.json", "it is empty"),
        ("--baseline other.json", "no score to compare with"),
        ("--baseline folder", "no score to compare with"),
        ("--save-reference --gpu-set=seconds=1", "cannot be a reference"),
    ],
)
def test_a_bad_argument_is_named_before_any_card_is_touched(tmp_path, monkeypatch, capsys, arguments, said):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pytest, "main", None)
    write_files(tmp_path, **{"empty.json": "", "other.json": "{}"})
    (tmp_path / "folder").mkdir()
    assert cli.main(["check", *arguments.split()]) == 2
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("ending", "status"), [(pytest.ExitCode.INTERRUPTED, 130), (pytest.ExitCode.INTERNAL_ERROR, 1)]
)
def test_a_check_that_does_not_end_leaves_no_earlier_pass_behind(tmp_path, ending, status):
    file = tmp_path / "check.json"
    file.write_text('{"verdict": "pass"}')
    assert command.run([f"--json={file}"], lambda arguments, plugins: ending) == status
    assert json.loads(file.read_text())["verdict"] == "fail"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_twins_check_is_a_baseline_whatever_its_address(machine, encoding):
    machine.add(Name="NVIDIA Unknown")
    machine.add({"fp64": 1}, Name="NVIDIA Unknown")
    text = json.dumps(machine.check().json, indent=1).replace("NVIDIA Unknown", " nvidia  UNKNOWN")
    Path("good.json").write_text(text, encoding, newline="\r\n")
    machine.devices.clear()
    machine.answers.clear()
    machine.add({"fp64": 29_000}, Name="NVIDIA Unknown")
    machine.add(Name="NVIDIA Wholly Other")
    checked = machine.check("--baseline=good.json")
    assert checked.findings[1:] == [[("warn", BASELINE)], [("warn", "baseline")]]
    assert "expected at least 93% of 33,468" in checked.text


def test_a_card_that_another_program_slowed_is_no_baseline(machine):
    machine.add({"fp64": 9_000}, Name="NVIDIA Unknown", ComputeRunningProcesses=[process(4_999_999)])
    saved = machine.check().json
    Path("shared.json").write_text(json.dumps(saved))
    assert saved["verdict"] == "warn"
    with pytest.raises(MangekyoError, match="no other program"):
        machine.check("--baseline=shared.json")


def test_a_saved_formal_run_is_a_baseline_by_its_number(machine, tmp_path):
    def peak(case, seconds, **more):
        where = dict(device="nvidia-h100-80gb-hbm3-pci-99-00", device_name=MODEL, unit="GFLOP/s")
        return score(seconds, contract="synthpeak_v1_py1", case=case, work=40e9, **where, **more)

    save(tmp_path, 3, peak("precision=fp64", 1e-3), peak("precision=fp32", 1e-5, tier="quick"))
    machine.add()
    (finding,) = machine.check("--baseline=3").json["cards"][0]["findings"]
    assert (finding["check"], finding["expected"]) == (BASELINE, "at least 93% of 40,000")


def test_a_sound_cards_scores_become_its_models_reference(machine):
    machine.add(Name="NVIDIA Unknown")
    machine.add(Name="NVIDIA Warned", EnforcedPowerLimit=100_000)
    yardsticks.add_references(as_references(machine.check().whole))
    (entry,) = json.loads(yardsticks.own_references().read_text())["references"]
    assert (entry["model"], entry["driver"], "upload" in entry["scores"]) == ("NVIDIA Unknown", "NVIDIA 580.1", False)
    machine.speeds[0]["fp64"] = 20_000
    assert machine.check().findings[1] == [("fail", REFERENCE)]
    assert as_references(machine.check().whole) == []


def test_a_damaged_file_of_references_is_named_and_kept():
    file = yardsticks.own_references()
    file.write_text('{"references": [{"model": "a", "scores": {"fp32": {"value": 5, "unit": "TFLOP/s"}}}]}')
    with pytest.raises(MangekyoError, match=r"references\.json: fp32 of a needs .*GFLOP/s"):
        yardsticks.references()
    file.write_text('{"references": [')
    with pytest.raises(MangekyoError, match=r"references\.json"):
        yardsticks.add_references([{"model": "b"}])
    assert file.read_text() == '{"references": ['


def test_each_shipped_reference_has_its_driver_and_method():
    entries = json.loads(yardsticks.SHIPPED.read_text())["references"]
    assert len(entries) == len(yardsticks.references()) > 0
    assert all(entry["driver"] and entry["method"] for entry in entries)


_ANY = st.none() | st.floats() | st.integers() | st.text(max_size=3) | st.just([]) | st.just({})


def _or_any(**members):
    return _ANY | st.fixed_dictionaries(members)


@settings(max_examples=60)
@given(
    _or_any(
        verdict=_ANY,
        inventory=st.just({"model": "a"}) | _or_any(model=_ANY),
        scores=_or_any(fp32=_or_any(value=st.floats() | _ANY, unit=st.just("GFLOP/s") | _ANY)),
    )
)
def test_any_baseline_gives_usable_figures_or_a_clear_error(tmp_path_factory, card):
    file = tmp_path_factory.getbasetemp() / "baseline.json"
    file.write_text(json.dumps({"cards": [card]}))
    try:
        found = yardsticks.baseline(file, file)
    except MangekyoError as problem:
        found = str(problem)
        assert str(file) in found
    else:
        assert all(0 < speeds["fp32"] < float("inf") for speeds in found.values())
