"""Every compute workload must fail when its shader is subtly wrong, and pass when it is not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates.compute import rotation
from gates.compute import test_nbody as nbody
from gates.compute import test_stream as stream
from gates.compute import test_synthpeak as synthpeak

from ..planting import caught, faults, five_frames, judge, planted

POSITIONS, CHECKSUM = "timed.position ==", "timed.checksum =="


@faults(
    by=POSITIONS,
    half_the_particles=("    float4 moved", "    if (id.x % 2 == 1) return;\n    float4 moved"),
    last_particle=("    float4 moved", "    if (id.x == 4095) return;\n    float4 moved"),
    wrong_index=("velocity[id.x]", "velocity[id.x ^ 1]"),
    one_lane_unread=("velocity[id.x]", "float4(velocity[id.x].xyz, 0)"),
    no_wrap=("2 * step.edge", "0"),
)
def test_stream(gpu, tmp_path, monkeypatch, edit):
    monkeypatch.setattr(stream, "SHADER", planted(tmp_path, "compute/stream.slang", edit) / "compute/stream.slang")
    judge(edit, lambda: stream.test_stream(gpu, five_frames, particles=4096))
    judge(edit, lambda: stream.test_stream_from_host(gpu, five_frames, particles=4096, host_memory=True))


@pytest.mark.parametrize(
    ("check", "by"),
    [
        (lambda gpu, score: stream.test_stream(gpu, score, particles=256), POSITIONS),
        (lambda gpu, score: nbody.test_nbody(gpu, score, bodies=256), "timed.steps =="),
        (
            lambda gpu, score: synthpeak.test_synthpeak(gpu, score, "fp32", threads=1, iterations=8, shape="2x4"),
            CHECKSUM,
        ),
    ],
    ids=["stream", "nbody", "synthpeak"],
)
def test_a_frame_that_was_counted_but_not_run(gpu, check, by):
    def one_short(job, **work):
        result = job.run(frames=99)
        result.frames += 1
        return result

    with caught(by):
        check(gpu, one_short)


def test_the_stream_reference_holds_for_any_number_of_frames():
    place, speed = stream.start(256)
    assert np.array_equal(stream.after(3 + 10**6 * stream.WIDTH, place, speed), stream.after(3, place, speed))
    assert all(stream.WIDTH % divisor for divisor in range(2, 2800)), "the width must be prime"
    assert speed.all()


@faults(
    by=CHECKSUM,
    half_the_steps=("work.iterations / Unrolled", "work.iterations / Unrolled / 2"),
    one_step_short=("work.iterations % Unrolled", "work.iterations % Unrolled - 1"),
    a_chain_left_out=("int chain = 0; chain < Chains", "int chain = 1; chain < Chains"),
    wrong_index=("id.x % SEEDS", "(id.x ^ 1) % SEEDS"),
    last_frame_only=("checksum[id.x] += hash", "checksum[id.x] = hash"),
)
def test_synthpeak(gpu, tmp_path, monkeypatch, edit):
    folder = planted(tmp_path, "compute/synthpeak.slangh", edit)
    monkeypatch.setitem(synthpeak.SHADER, "fp32", folder / "compute/synthpeak_fp32.slang")
    judge(edit, lambda: synthpeak.test_synthpeak(gpu, five_frames, "fp32", threads=1, iterations=300, shape="2x4"))


@pytest.mark.parametrize("precision", synthpeak.PRECISIONS)
def test_synthpeak_proves_its_step_count_in_every_precision(precision):
    right = rotation.checksums(precision, 1, 16384)
    for wrong in (16383, 8192):
        assert np.mean(rotation.checksums(precision, 1, wrong) == right) < 0.05


@pytest.mark.parametrize("shape", synthpeak.SHAPES)
def test_every_synthpeak_shape_does_the_work_that_it_is_credited_with(gpu, shape):
    def score(job, *, scale, flops, info):
        result = job.run()
        assert scale * flops == result.checksum.size * synthpeak.points(info["shape"]) * 2 * 2 * 300
        return result

    synthpeak.test_synthpeak(gpu, score, "fp32", threads=256, iterations=300, shape=shape)


@pytest.mark.benchmark(max_time=0.02)
@faults(by="tuned.wrong", one_shape=("run<1, 2, 128>(seed)", "run<1, 2, 128>(seed + 1)"))
def test_a_wrong_shape_fails_even_if_it_is_not_the_best(gpu, score, tmp_path, monkeypatch, edit):
    folder = planted(tmp_path, "compute/synthpeak.slangh", edit)
    monkeypatch.setitem(synthpeak.SHADER, "fp32", folder / "compute/synthpeak_fp32.slang")
    monkeypatch.setattr(synthpeak, "SHAPES", ("1x2", "2x4"))
    judge(edit, lambda: synthpeak.test_synthpeak(gpu, score, "fp32", threads=256, iterations=30, shape="best"))


@given(*[st.floats(-2000, 2000, width=16)] * 2)
def test_rounding_toward_zero(a, b):
    (total,) = rotation.add_toward_zero(np.float16([a]), np.float16([b]))
    assert abs(float(total)) <= abs(a + b) < float(np.nextafter(abs(total), np.float16(np.inf)))


@faults(
    by="acceleration[chosen, :3] ==",
    a_tile_skipped=("uint tile = 0", "uint tile = TILE"),
    one_source_in_32_skipped=("int source = 0", "int source = 1"),
    wrong_index=("team * TEAM + source", "team + source"),
    a_team_dropped=("turn < TEAMS", "turn < TEAMS - 1"),
    flat=("fma(d.z, d.z, field.softeningSquared)", "field.softeningSquared"),
    softening_doubled=("field.softeningSquared", "2 * field.softeningSquared"),
)
@pytest.mark.parametrize("most_checked", [1024, 64], ids=["all", "sampled"])
def test_nbody_forces(gpu, tmp_path, monkeypatch, edit, most_checked):
    monkeypatch.setattr(nbody, "MOST_CHECKED", most_checked)
    monkeypatch.setattr(
        nbody, "FORCES", planted(tmp_path, "compute/nbody_forces.slang", edit) / "compute/nbody_forces.slang"
    )
    judge(edit, lambda: nbody.test_nbody(gpu, five_frames, bodies=768))


def test_nbody_is_accurate_late_in_a_run_when_a_tight_core_has_thrown_bodies_far_out(gpu):
    # To a far body all terms are alike, and one long sum of them would round the same way at every step.
    position, _ = nbody.start(16384)
    position *= np.float32(1e-4)
    position[::50] *= np.float32(1e7)
    arguments = dict(position=position, acceleration=0 * position, softeningSquared=nbody.SOFTENING**2)
    forces = gpu.job(nbody.FORCES, threads=len(position), bodies=len(position), **arguments).run()
    nbody.check_forces(position, forces.acceleration)


def test_one_wrong_body_outside_the_sample_breaks_the_third_law(monkeypatch):
    monkeypatch.setattr(nbody, "MOST_CHECKED", 16)
    position, _ = nbody.start(2048)
    acceleration = nbody.pulls(position, np.arange(2048))[0].astype(np.float32)
    nbody.check_forces(position, acceleration)
    acceleration[1] = acceleration[2]
    with pytest.raises(AssertionError, match=r"float64\[3\]"):
        nbody.check_forces(position, acceleration)


@faults(
    by="now == near(before",
    velocity_not_stored=("    velocity[id.x] = speed;\n", ""),
    half_a_step=("place + speed * step.dt", "place + speed * step.dt / 2"),
    old_velocity=("place + speed * step.dt", "place + last_velocity[id.x] * step.dt"),
)
def test_nbody_advance(gpu, tmp_path, monkeypatch, edit):
    monkeypatch.setattr(
        nbody, "ADVANCE", planted(tmp_path, "compute/nbody_advance.slang", edit) / "compute/nbody_advance.slang"
    )
    judge(edit, lambda: nbody.test_nbody(gpu, five_frames, bodies=256))
