from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

IMAGES = """
def test_floats():
    expected = np.linspace(0, 1, 16 * 24).reshape(16, 24)
    actual = expected.copy()
    actual[2, 3], actual[4, 5] = 1, np.nan
    assert actual == near(expected, atol=0.01)

def test_rgba():
    expected = np.full((8, 8, 4), (10, 20, 30, 255), np.uint8)
    assert expected[..., [2, 1, 0, 3]] == near(expected, atol=1)

def test_table():
    assert np.zeros((100, 2)) == near(1, atol=0)

def test_caught():
    with pytest.raises(AssertionError):
        assert np.zeros((8, 8)) == near(1, atol=0)
    assert False
"""


@pytest.mark.parametrize("workers", [(), ("-n1",)], ids=str)
def test_a_failed_near_on_an_image_leaves_three_pictures_and_names_them(project, workers):
    project.tests(IMAGES)
    project.run("--gpu-artifacts=out/new", "--junitxml=junit.xml", *workers).assert_outcomes(failed=4)
    pictures = {path.stem.removeprefix("test_it-test_"): path for path in (project.path / "out/new").iterdir()}
    assert pictures.keys() == {f"{a}-{b}" for a in ("floats", "rgba") for b in ("expected", "actual", "difference")}
    failures = "".join(failure.text for failure in ElementTree.parse(project.path / "junit.xml").iter("failure"))
    assert all(str(path) in failures for path in pictures.values())

    pixels = {name: np.asarray(Image.open(path)) for name, path in pictures.items()}
    assert pixels["floats-expected"].shape == (16, 24, 3)
    assert pixels["floats-actual"][4, 5].tolist() == [255, 0, 255]
    assert np.argwhere(pixels["floats-difference"][..., 0] == 255).tolist() == [[2, 3], [4, 5]]
    assert pixels["rgba-actual"][0, 0].tolist() == [30, 20, 10, 255]


def test_layers_depths_and_bright_floats_can_be_told_apart(project):
    project.tests("""
    def test_layers():
        expected = np.random.default_rng(0).random((2, 6, 8, 10, 2), np.float32)
        actual = expected.copy()
        actual[0, 4, 1, 2, 1] = actual[1, 0, 3, 4, 0] = 5
        assert actual == near(expected, ulp=0)

    def test_depth():
        depths = np.linspace(0.999, 1, 64, dtype=np.float32).reshape(8, 8)
        assert depths.T == near(depths, ulp=0)

    def test_bright():
        light = np.full((8, 8, 4), (900, 0, 0, 1), np.float16)
        assert light / 2 == near(light, ulp=0)
    """)
    project.run("--gpu-artifacts=out").stdout.fnmatch_lines(["*show the layers [[]0, 4], [[]1, 0]"])
    pixels = {path.stem[13:]: np.asarray(Image.open(path)) for path in (project.path / "out").iterdir()}
    assert np.argwhere(pixels["layers-difference"][..., 0] == 255).tolist() == [[1, 2], [3, 14]]
    assert (pixels["depth-expected"].min(), pixels["depth-expected"].max()) == (0, 255)
    assert pixels["bright-actual"][0, 0].tolist() == [128, 0, 0]


def test_without_the_option_pictures_go_to_the_cache(project):
    project.tests(IMAGES)
    project.run("-k", "rgba").stdout.fnmatch_lines(["*picture: */.pytest_cache/d/gpu-artifacts/*-difference.png"])


def test_a_folder_that_cannot_be_made_is_a_usage_error(project):
    result = project.run("--gpu-artifacts=saxpy.spv/pictures")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "cannot make the folder: Not a directory" in result.stderr.str()
