"""cinematic_liquid: a dam breaks, over and over. What the timed frames leave is held to physics and to numpy."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pytest_mangekyo import Gpu, Score, near

from ..parallel import in_parts
from ..render.checks import FORMAL, QUICK, SIDES, keep
from .balance import check_energy, check_state, check_sums
from .film import Film, image_of
from .passes import check_substep
from .picture import check_picture
from .scenes import SCENES, SOLVERS, Scene, State

#: A slow device replays only as much of the scene as it can in this time.
REPLAY_SECONDS = 8
#: Of a period. The still picture is the one that is 1.4 s into the formal scene.
SHOTS, STILL, SHOTS_A_WEIGHING = 50, 17, 5
ANIMATION_SIZE = (640, 360)


def replay(film: Film, frames: int, timed_frame: int, timed: State) -> list[np.ndarray]:
    """Plays the scene's first frames again, holds them to the timed run and to its energy, and gives their pictures."""
    scene, played = film.scene, 0
    stride = max(1, scene.period // SHOTS) if frames == scene.period else 1
    shots = range(stride, frames + 1, stride)
    pictures, states = [], []
    film.rewind.run()
    for frame in sorted({*shots, min(timed_frame, frames)}):
        result, played = film.motion.run(frame - played), frame
        if frame == timed_frame or frame in shots[::SHOTS_A_WEIGHING]:
            states.append(film.liquid.state(result))
            check_state(scene, states[-1], frame)
        # Or it would fetch every buffer before the next run.
        del result
        if frame == timed_frame:
            for name, values in vars(timed).items():
                assert vars(states[-1])[name].tobytes() == values.tobytes(), (
                    f"frame {frame} gave other {name} this time"
                )
        if frame in shots:
            pictures.append(image_of(film.picture.run()))
    check_energy(scene, states)
    return pictures


def keep_animation(path: Path, pictures: list[np.ndarray], seconds: float) -> None:
    images = [Image.fromarray(picture) for picture in pictures]
    in_parts(lambda one: images[one.start].thumbnail(ANIMATION_SIZE), len(images), 1)
    images[0].save(path, save_all=True, append_images=images[1:], duration=round(1e3 * seconds), loop=0, method=1)


def pour(gpu: Gpu, score: Score, scene: Scene, size: tuple[int, int], folder: Path, name: str) -> None:
    film, solver, count = Film(gpu, scene, size), scene.tank.solver, len(scene.start.places)
    timed = score(
        film.frame,
        period=scene.period,
        per_pass=True,
        unit="MParticle-step/s",
        particle_steps=count * solver.substeps,
        details=dict(particles=count, substeps=solver.substeps, grid="x".join(map(str, scene.tank.cells))),
    )
    state = film.liquid.state(timed)
    assert timed.count == near(timed.frames, ulp=0)
    check_sums(film.liquid, timed)
    check_state(scene, state, timed.frames)
    check_energy(scene, [state])
    check_picture(scene, state, timed)
    check_substep(film.liquid, state)

    # Under --benchmark-disable nothing is timed, and the replay is the shortest.
    frames = min(scene.period, max(2, int(REPLAY_SECONDS / getattr(timed, "seconds", REPLAY_SECONDS))))
    pictures = replay(film, frames, (timed.frames - 1) % scene.period + 1, state)
    name += "_sph" * (solver.name == "sph")
    keep(folder, name, gpu, pictures[min(STILL, len(pictures) - 1)])
    keep_animation(folder / f"{name}-{gpu.info.id}.webp", pictures, scene.seconds / SHOTS)


@pytest.mark.workload(
    "cinematic_liquid_v2_physical_scene_py1",
    quick=[dict(solver=solver, scene="basin", **QUICK) for solver in SOLVERS],
    formal=[dict(solver=solver, scene="pool", **FORMAL) for solver in SOLVERS],
    allowed=dict(solver=tuple(SOLVERS), scene=("pool", "basin"), **SIDES),
    rules=["timestamps"],
)
def test_cinematic_liquid(
    gpu: Gpu, score: Score, gpu_artifacts: Path, solver: str, scene: str, width: int, height: int
) -> None:
    pour(gpu, score, SCENES[scene](SOLVERS[solver]), (width, height), gpu_artifacts, "cinematic_liquid")


@pytest.mark.workload(
    "cinematic_liquid_v1_py1",
    quick=dict(solver="mpm", scene="puddle", **QUICK),
    formal=dict(solver="mpm", scene="dam", **FORMAL),
    allowed=dict(solver=tuple(SOLVERS), scene=("dam", "puddle"), **SIDES),
    rules=["timestamps"],
)
def test_cinematic_liquid_v1(
    gpu: Gpu, score: Score, gpu_artifacts: Path, solver: str, scene: str, width: int, height: int
) -> None:
    pour(gpu, score, SCENES[scene](SOLVERS[solver]), (width, height), gpu_artifacts, "cinematic_liquid_v1")
