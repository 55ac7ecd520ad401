"""Every rendered workload must fail with half its steps, a dropped draw, or a subtly wrong shader."""

from dataclasses import replace
from functools import partial

import pytest

from gates.render import checks
from gates.render import test_fluid as fluid
from gates.render import test_gpu_burn as burn
from gates.render import test_particles as particles
from gates.render import test_screens as screens
from pytest_mangekyo import Job
from pytest_mangekyo.job.plan import Draw

from ..planting import SOUND, Fault, caught, checked, five_frames, judge, planted

WORKLOADS = {
    "gpu_burn": partial(burn.test_gpu_burn, steps=16),
    "gpu_burn_compute": partial(burn.test_gpu_burn_compute, steps=16),
    "gpu_burn_v1": partial(burn.test_gpu_burn_v1, steps=16),
    "gpu_stress": partial(screens.test_gpu_stress, iterations=24),
    "stress": partial(screens.test_stress, iterations=60),
    "volumetric": partial(screens.test_volumetric, steps=4),
    "render3d": partial(particles.test_render3d, instances=512),
    "stream": partial(particles.test_stream_rendered, particles=1024, host_memory=True, flights=2),
    "fluid": partial(fluid.test_fluid, grid=64, jacobi=30),
}
COLOURS, ALPHA = "actual[..., :3] ==", "the alpha channel shows"
HALF = Fault("step < scene.steps", "step < scene.steps / 2", by=ALPHA)
#: By workload: the file, the shader that includes it, and the edits. A plain edit must change the colours.
FAULTS = {
    "gpu_burn": (
        "gems.slangh",
        "gems",
        dict(
            half_the_steps=HALF,
            half_the_marching=("along += stride;", "along += step < 3 ? stride : 0;"),
            no_dispersion=("float3(2.3, 2.42, 2.56)", "float3(2.42)"),
        ),
    ),
    "gpu_burn_compute": (
        "gems_compute.slang",
        "gems_compute",
        dict(a_layer_dropped=Fault("uint layer = 0", "uint layer = 1", by=ALPHA)),
    ),
    "gpu_burn_v1": (
        "bloom.slang",
        "bloom",
        dict(half_the_steps=HALF, time_stands_still=("frames[0]", "frames[0] / 99")),
    ),
    "gpu_stress": ("quasicrystal.slang", "quasicrystal", dict(half_the_steps=HALF, one_sine=("1, 0.35", "1, 0"))),
    "stress": (
        "sines.slang",
        "sines",
        dict(half_the_steps=HALF, half_the_sums=("sum += ", "if (step % 2 == 0) sum += ")),
    ),
    "volumetric": ("nebula.slang", "nebula", dict(half_the_steps=HALF, an_octave_less=("octave < 5", "octave < 4"))),
    "render3d": (
        "galaxy.slang",
        "galaxy",
        dict(half_of_each_quad=("0x2C >>", "0x04 >>"), depth_reversed=("), centre.z, scene", "), 1 - centre.z, scene")),
    ),
    "stream": (
        "knot.slang",
        "knot",
        dict(half_the_points=("scene.extent), 2,", "scene.extent) + float4(9 * (lanes.w > 0), 0, 0, 0), 2,")),
    ),
    "fluid": (
        "fluid_project.slang",
        "fluid_project",
        dict(half_the_gradient=Fault("float4(gradient,", "float4(gradient / 2,", by="mirror.projected(")),
    ),
}


@pytest.fixture
def run(gpu, tmp_path):
    return lambda workload, score=five_frames: WORKLOADS[workload](gpu, score, tmp_path, width=48, height=27)


@pytest.mark.parametrize(
    ("workload", "edit"),
    [
        pytest.param(workload, edit, id=f"{workload}-{name}")
        for workload, (_, _, edits) in FAULTS.items()
        for name, edit in ({"sound": SOUND} | edits).items()
    ],
)
def test_a_wrong_shader(run, compiler, tmp_path, monkeypatch, workload, edit):
    file, shader, _ = FAULTS[workload]
    if edit != SOUND:
        folder = planted(tmp_path, f"render/{file}", edit) / "render"
        (folder / f"{shader}.spv").write_bytes(compiler.spirv(folder / f"{shader}.slang"))
        monkeypatch.setattr(checks, "FOLDER", folder)
    judge(checked(edit, COLOURS), lambda: run(workload))


def without(choose):
    """A `score` for which the passes that `choose` picks do nothing."""

    def score(job, **work):
        dropped = choose(job._passes)
        passes = tuple(replace(step, steps=()) if step in dropped else step for step in job._passes)
        return Job(job._executor, passes).run(frames=12)

    return score


def last_draw(passes):
    return [step for step in passes if isinstance(step.steps[0], Draw)][-1:]


@pytest.mark.parametrize("workload", sorted(WORKLOADS.keys() - {"gpu_burn_compute"}))
def test_a_dropped_draw(run, workload):
    with caught(ALPHA):
        run(workload, without(last_draw))


@pytest.mark.parametrize(
    ("dropped", "by"),
    [(slice(1, 2), "timed.divergence =="), (slice(2, 17), "mirror.relaxed("), (slice(20, 21), "mirror.relaxed(")],
    ids=["divergence", "half_the_relaxing", "one_relaxing"],
)
def test_a_dropped_pass_of_the_fluid(run, dropped, by):
    with caught(by):
        run("fluid", without(lambda passes: passes[dropped]))


def test_dropping_nothing_passes(run, gpu, tmp_path):
    run("fluid", without(lambda passes: []))
    assert (tmp_path / f"fluid-{gpu.info.id}.png").exists()


def test_a_software_device_runs_at_most_64_steps(variant, tmp_path):
    with pytest.raises(pytest.skip.Exception, match="at most 64 steps"):
        burn.test_gpu_burn(variant(info={"kind": "software"}), five_frames, tmp_path, steps=65, width=16, height=16)
