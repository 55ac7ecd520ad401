"""What a check makes of recorded cards that CUDA reaches."""

import json
from pathlib import Path

import pytest

from pytest_mangekyo.errors import GpuError, Unsupported
from pytest_mangekyo.qualify import yardsticks

from .support import HEALTHY

CARD = "nvidia-h100-80gb-hbm3"
TWINS, BASELINE = "speed against its twins", "speed against the baseline"
REFERENCE = "speed against the reference"
ON_CUDA = {"fp16 matrix": 885_000, "fp32": 66_000, "upload": 55}


def gaps(checked):
    return [gap["check"] for gap in checked.json["cards"][0]["unchecked"]]


def test_a_card_that_only_cuda_reaches_passes_and_vulkan_is_unchecked(machine):
    machine.add(cuda=ON_CUDA, vulkan=False)
    machine.problems["vulkan"] = Unsupported("there is no Vulkan driver")
    checked = machine.check("--expect=1")
    (card,) = checked.json["cards"]
    assert (checked.json["verdict"], checked.findings, card["id"]) == ("pass", [[], []], CARD)
    assert {score["api"] for score in card["scores"].values()} == {"cuda"}
    assert "Vulkan" in gaps(checked)


def test_a_card_with_both_is_one_card_with_each_figure_from_the_better(machine):
    machine.add(cuda=ON_CUDA)
    checked = machine.check("--expect=1")
    (card,) = checked.json["cards"]
    best = {name: (score["api"], score["value"]) for name, score in card["scores"].items()}
    assert (best["fp32"], best["upload"]) == (("vulkan", HEALTHY["fp32"]), ("cuda", 55))
    assert (best["fp16 matrix on cuda"], best["fp16 matrix"]) == (("cuda", 885_000), ("vulkan", HEALTHY["fp16 matrix"]))
    assert checked.findings == [[], []]
    assert "Vulkan" not in gaps(checked)


@pytest.mark.parametrize(("measure", "usual", "fast"), [("fp16 matrix", 655_193, 990_000), ("fp16", 66_000, 133_000)])
def test_what_cuda_does_better_is_held_only_against_cuda(machine, measure, usual, fast):
    for cuda in (fast, fast, fast, None, usual):
        machine.add({measure: usual}, cuda=cuda and {measure: cuda})
    *sound, without_cuda, slow = machine.check().findings
    assert (sound, without_cuda, slow[0]) == ([[]] * 4, [("warn", "presence")], ("fail", TWINS))


def test_any_other_figure_is_held_against_either_api(machine):
    for _ in range(3):
        machine.add(cuda={"fp64": 33_000}, vulkan=False)
    machine.add({"fp64": 20_000})
    assert [("fail", TWINS) in found for found in machine.check().findings[1:]] == [True, False, False, False]


def test_a_card_that_vulkan_misses_among_its_twins_gets_a_warning(machine):
    machine.add(cuda={})
    machine.add(cuda={}, vulkan=False)
    checked = machine.check("--expect=2")
    assert checked.findings == [[], [], [("warn", "presence")]]
    assert "Vulkan lists its twins, but not this card" in checked.text


def test_a_baseline_from_cuda_holds_cuda_and_not_vulkan(machine):
    machine.add(cuda={"fp16 matrix": 990_000})
    Path("before.json").write_text(json.dumps(machine.check().json))
    machine.cuda_speeds[0]["fp16 matrix"] = 660_000
    assert machine.check("--baseline=before.json").findings == [[], [("fail", BASELINE), ("warn", REFERENCE)]]
    machine.on_cuda.clear()
    assert machine.check("--baseline=before.json").findings == [[], []]


def test_a_baseline_from_both_holds_vulkan_too(machine):
    machine.add({"fp16 matrix": 800_000}, cuda={})
    Path("before.json").write_text(json.dumps(machine.check().json))
    machine.speeds[0]["fp16 matrix"] = 660_000
    assert machine.check("--baseline=before.json").findings == [[], [("warn", BASELINE)]]


def test_a_speed_that_the_baseline_or_the_reference_lacks_is_unchecked(machine):
    machine.add(Name="NVIDIA H200", cuda={"memory read": 4669}, MemoryBusWidth=None)
    machine.speeds[0]["memory read"] = 4669
    references = json.loads(yardsticks.SHIPPED.read_text())
    for reference in references["references"]:
        for name in ("memory write", "fp16 on cuda", "fp16 matrix on cuda"):
            del reference["scores"][name]
    (own := yardsticks.own_references()).parent.mkdir(parents=True, exist_ok=True)
    own.write_text(json.dumps(references))
    saved = machine.check().json
    del saved["cards"][0]["scores"]["fp64"]
    Path("before.json").write_text(json.dumps(saved))
    assert gaps(machine.check("--baseline=before.json"))[1:] == [
        "memory read, memory write against the limit",
        "memory write, fp16 on cuda, fp16 matrix on cuda against the reference",
        "fp64 against the baseline",
    ]


@pytest.mark.parametrize(("vulkan", "cuda", "api"), [({"fp32": 9000}, {}, "Vulkan"), ({}, {"fp64": 9000}, "CUDA")])
def test_a_card_that_is_slow_through_only_one_api_gets_a_warning(machine, vulkan, cuda, api):
    machine.add(vulkan, cuda=cuda)
    assert machine.check().findings == [[], [("warn", f"speed through {api}")]]


def test_a_broken_cuda_is_a_warning_and_a_missing_one_is_unchecked(machine):
    machine.add()
    machine.problems["cuda"] = GpuError("cuInit failed with CUDA_ERROR_SYSTEM_DRIVER_MISMATCH")
    broken = machine.check()
    assert (broken.json["verdict"], broken.findings) == ("warn", [[("warn", "CUDA")], []])
    assert "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" in broken.text
    machine.problems["cuda"] = Unsupported("cuda-bindings is not installed")
    missing = machine.check()
    assert missing.json["verdict"] == "pass"
    assert "the peaks that only CUDA reaches" in gaps(missing)


def test_with_no_device_at_all_a_broken_cuda_is_named(machine):
    machine.add(listed=False)
    machine.problems |= dict(vulkan=Unsupported("no Vulkan driver"), cuda=GpuError("CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"))
    checked = machine.check()
    assert checked.json["verdict"] == "fail"
    assert "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" in checked.text
