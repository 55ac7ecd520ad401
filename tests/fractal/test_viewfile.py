import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gates.zoom import oracles
from gates.zoom.camera import View, from_limbs
from gates.zoom.places import DEEPER_NEEDLE
from gates.zoom.test_navigation import EXAMPLE
from gates.zoom.viewfile import LARGEST_FILE, Experiment, ViewFileError, parse, read


def parsed(*lines):
    return parse("\n".join(lines), "v")


def test_the_example():
    assert read(EXAMPLE) == Experiment(View(*DEEPER_NEEDLE, 5e58, 128, 128, 62155), (44, 26))


def test_defaults():
    assert parsed("cx=0", "cy=1") == Experiment(View(Fraction(0), Fraction(1), 1e60, 1000, 1000, 63488), (44, 26))
    view = parsed("cx=0", "cy=1", "w=640", "h=1000", "iter=5e3").view
    assert (view.width, view.height, view.max_iterations) == (640, 1000, 5000)


@given(st.lists(st.floats(-2, 2), min_size=1, max_size=8))
def test_limbs_are_float64s_summed_exactly(limbs):
    assert parsed(f"cx={'|'.join(map(repr, limbs))}", "cy=0").view.real == from_limbs(limbs)


def test_one_decimal_is_exact_from_18_significant_digits():
    seventeen, eighteen = "0.00012345678901234567", "0.000123456789012345678"
    view = parsed(f"cx={seventeen}", f"cy=-{eighteen}").view
    assert (view.real, view.imag) == (Fraction(float(seventeen)), -Fraction(eighteen))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.upper().replace("=", " =\t").replace("|", " | ").replace("\n", " # é\n\n").encode("cp1252"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    (tmp_path / "v").write_bytes(saved(EXAMPLE.read_text()))
    assert read(tmp_path / "v") == read(EXAMPLE)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cx=-1.99|1e-17x", "v:2: cx: '1e-17x' is not a number"),
        ("cx=-1.99||3e-34", "v:2: cx: '' is not a number"),
        ("cx=-1,99", "v:2: cx: '-1,99' is not a number"),
        ("cx=nan", "v:2: cx: 'nan' is not a number"),
        ("cx=1e999", "v:2: cx: it is far outside"),
        ("cx=0\nzoom=1e301", "v:3: zoom: .* deepest that float64"),
        ("cx=0\ndim=100000", "v:3: w: expected a whole number from 40 to 4096"),
        ("cx=0\niter=0", "v:3: iter: expected a whole number from 1 to"),
        ("cx=0\nclick=3", "v:3: click: expected right,down"),
        ("cx=0\nCY=1", "v:3: cy is already set on line 1"),
        ("cx: 0", "v:2: expected key=value"),
        ("", "there is no line for cx"),
    ],
)
def test_an_error_names_its_line(line, message):
    with pytest.raises(ViewFileError, match=message):
        parsed("cy=0", line)


def test_what_is_not_honoured_is_noted():
    found = parsed("cx=0", "cy=0", "dim=64", "click=-500,5", "NoRebase=true", "zom=3")
    assert found.click == (-12, 5)
    assert [note.split(" ")[:2] for note in found.notes] == [["v:5:", "norebase"], ["v:6:", "'zom'"], ["v:4:", "the"]]


def test_a_missing_or_huge_file(tmp_path):
    with pytest.raises(ViewFileError, match="No such file"):
        read(tmp_path / "v")
    (tmp_path / "v").write_bytes(b"#" * (LARGEST_FILE + 1))
    with pytest.raises(ViewFileError, match="larger than the 64 KiB"):
        read(tmp_path / "v")


values = st.text("0123456789.e-+|, ", max_size=12) | st.text(max_size=5)


@given(st.dictionaries(st.sampled_from(["cx", "cy", "zoom", "dim", "h", "iter", "click"]), values))
def test_any_values_give_a_view_or_a_view_error(entries):
    try:
        assert parsed(*(f"{key}={value}" for key, value in ({"cx": 0, "cy": 0} | entries).items())).view.pixel > 0
    except ViewFileError as error:
        assert str(error).startswith("v:")  # noqa: PT017


def navrepro(folder, view):
    (folder / "my view.txt").write_text(view)
    program = "import sys, pytest_mangekyo.cli as c; sys.exit(c.main())"
    options = ["-k", "navrepro", "--gpu-set", "view=my view.txt", "--gpu-artifacts", "out"]
    return subprocess.run([sys.executable, "-c", program, *options], cwd=folder, capture_output=True, text=True)


def test_a_users_view_is_judged_and_leaves_its_first_frame(tmp_path, devices):
    text = "cx=-0.743643887037151\ncy=0.13182590420533\nzoom=1e4\nw=100\nh=60\niter=900\nclick=-20,7\n"
    assert "1 passed" in navrepro(tmp_path, text).stdout
    counts = np.load(tmp_path / f"out/navrepro-{devices[0].id}.npy")
    assert counts.shape == (60, 100)
    assert counts[5, 90] == oracles.direct_count(parse(text, "").view, 90, 5)
    with Image.open(tmp_path / f"out/navrepro-{devices[0].id}.png") as picture:
        assert picture.size == (100, 60)


def test_a_flat_view_is_no_pass_and_a_bad_one_fails_with_its_line(tmp_path, devices):
    flat = navrepro(tmp_path, "cx=0\ncy=0\nzoom=100\ndim=64\niter=50\n").stdout
    assert "the clicked patch is flat" in flat
    assert "1 passed" not in flat.splitlines()[-1]
    assert (tmp_path / f"out/navrepro-{devices[0].id}.png").exists()
    bad = navrepro(tmp_path, "cx=0\ncy=0|x\n")
    assert bad.returncode == 1
    assert "my view.txt:2: cy: 'x' is not a number" in bad.stdout
