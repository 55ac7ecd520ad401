"""Sweeps, limits and reasons for review, through a whole run with a stand-in card."""

from xml.etree import ElementTree

from pytest_mangekyo import ResultsFile

CARD = """
from pytest_mangekyo.device import executor
from pytest_mangekyo.telemetry.sample import Ratings, Sample

class Card:
    source, ratings = "stand-in", Ratings(cores=1000, core_mhz=2000)
    def read(self):
        return Sample(core_mhz=1000, celsius=70)

executor.sensors_of = lambda device: Card()
"""


def test_shares_reviews_and_impossible_scores(project, best):
    (project.path / "conftest.py").write_text(CARD)
    project.tests("""
        def at(gpu, score, share, **more):
            timed = saxpy(gpu).time(0.1)
            assert timed.y == near(1 + timed.frames, ulp=0)
            score(timed, flops=share * 4e12 * timed.seconds, limit="fp32", **more)
            return timed

        @pytest.mark.workload("sweep_v1")
        def test_sound(gpu, score):
            timed = at(gpu, score, 0.9, details={"knee": 3}, curves={"read": [(2, 5.0), (1, 9.0)]})
            score(timed, name="load", ns_per_load=4)

        def test_low(gpu, score):
            at(gpu, score, 0.4, review="odd; very")

        def test_impossible(gpu, score):
            at(gpu, score, 1.2)

        def test_unchecked(gpu, score):
            score(saxpy(gpu).time(0))
    """)
    run = project.run(f"--gpu={best}", "--benchmark-json=scores.json", "--gpu-results=r.json", "--junitxml=j.xml")
    assert run.parseoutcomes() == {"passed": 1, "review": 1, "failed": 2, "deselected": 1}
    run.stdout.fnmatch_lines_random(
        [
            "*an impossible score, 120% of the fp32 limit of 4,000 GFLOP/s (1,000 cores at 2,000 MHz)*",
            "*no score without proof*",
            "*3,600 GFLOP/s*90% of the fp32 limit",
            "  all: 1,000 MHz, 70 C",
        ]
    )
    sound, latency, low = project.scores().values()
    assert sound["extra_info"]["curves"] == {"read": [[1, 9], [2, 5]]}
    assert latency["extra_info"]["unit"] == "ns/load"
    assert latency["extra_info"]["score"] == latency["stats"]["median"] / 4 * 1e9
    reasons = [
        "only 40% of the fp32 limit of 4,000 GFLOP/s (1,000 cores at 2,000 MHz): "
        "the core clock ran at 1,000 of 2,000 MHz",
        "odd; very",
    ]
    assert low["extra_info"]["review"] == reasons
    assert [node.get("value") for node in ElementTree.parse(project.path / "j.xml").iter("property")] == reasons
    first, second = ResultsFile(project.path / "r.json").read().records
    assert (first.curves, first.config["knee"], first.config["limitShare"]) == ({"read": [(1, 9), (2, 5)]}, "3", "0.9")
    # In results.json a semicolon parts one reason from the next.
    assert (first.review, second.review) == ([], [reasons[0], "odd, very"])
