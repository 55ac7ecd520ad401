"""Each of the liquid's checks must catch the fault that it is there for. The sound shaders pass them in gates/."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from gates.liquid import balance, device, scenes, test_liquid
from gates.liquid import test_passes as passes
from gates.liquid import test_physics as physics
from gates.liquid.film import Film
from gates.liquid.picture import check_picture
from gates.liquid.scenes import MPM, SPH

from ..planting import caught, five_frames, planted

SIZE = (64, 36)


def some_frames(gpu, solver):
    scene = scenes.basin(solver)
    liquid = device.Liquid(gpu, scene.tank, scene.start)
    result = liquid.substeps.run(2)
    balance.check_sums(liquid, result)
    balance.check_state(scene, liquid.state(result), result.frames)


def a_picture(gpu):
    film = Film(gpu, scenes.basin(MPM), SIZE)
    result = film.frame.run(2)
    check_picture(film.scene, film.liquid.state(result), result)


def by_pass(solver):
    return partial(passes.test_cinematic_liquid_pass_by_pass, solver=solver)


#: The file, the shader that includes it, the edit, the gate, and the check in it that must fail.
FAULTS = dict(
    wrong_weight=(
        "mpm.slangh",
        "mpm_scatter",
        ("0.75 - (offset - 1) * (offset - 1)", "0.75 - (offset - 1) * (offset - 0.99)"),
        by_pass(MPM),
        "sums == near(grid",
    ),
    scatter_not_atomic=(
        "mpm_scatter.slang",
        "mpm_scatter",
        (
            "InterlockedAdd(tile[first + 4 * indexIn(TILE, placeIn(3, number))], shares[number])",
            "tile[first + 4 * indexIn(TILE, placeIn(3, number))] += shares[number]",
        ),
        partial(some_frames, solver=MPM),
        "the grid's mass",
    ),
    strays_dropped=(
        "mpm_scatter.slang",
        "mpm_scatter",
        ("placeIn(3, number))], shares[number]);\n    }\n}", "placeIn(3, number))], 0);\n    }\n}"),
        by_pass(MPM),
        "sums == near(grid",
    ),
    sums_too_fine=(
        "mpm.slangh",
        "mpm_scatter",
        ("1048575", "536870911"),
        partial(some_frames, solver=MPM),
        "near its overflow",
    ),
    weak_gravity=(
        "mpm_grid.slang",
        "mpm_grid",
        ("0, tank.gravity, 0", "0, 0.99 * tank.gravity, 0"),
        partial(physics.test_cinematic_liquid_falls_at_g, solver=MPM),
        "np.multiply(speeds,",
    ),
    bodies_feel_no_liquid=(
        "bodies.slang",
        "bodies",
        ("sums[thread] = impulses[thread]", "sums[thread] = 0 * impulses[thread]"),
        partial(physics.test_cinematic_liquid_floats_what_is_light, solver=MPM, density=0.4),
        "has not come up",
    ),
    liquid_feels_no_bodies=(
        "coupling.slangh",
        "sph_forces",
        ("received += impulse;", ""),
        partial(physics.test_cinematic_liquid_keeps_its_momentum, solver=SPH),
        "momentum(end) ==",
    ),
    bodies_weigh_nothing=(
        "bodies.slang",
        "bodies",
        (" - float3(0, tank.gravity, 0)", ""),
        partial(physics.test_cinematic_liquid_floats_what_is_light, solver=MPM, density=3),
        "not on the floor",
    ),
    walls_have_no_density=(
        "sph_density.slang",
        "sph_density",
        (" + wallsAt(place).w", ""),
        partial(physics.test_cinematic_liquid_stays_at_rest, solver=SPH),
        ("wave_speed", "a layer has moved"),
    ),
    missed_neighbour_cell=(
        "sph_density.slang",
        "sph_density",
        ("uint(own.x + chord) + 1]", "uint(own.x + chord) + uint(row != 8)]"),
        by_pass(SPH),
        "neighbours were found",
    ),
    crowded_row_cut_short=(
        "sph_forces.slang",
        "sph_forces",
        ("more = run.more", "more = 0"),
        by_pass(SPH),
        "ends == near(",
    ),
    unordered_bin=(
        "sort_order.slang",
        "sort_order",
        ("listed[entry] < id.x", "listed[entry] > id.x"),
        by_pass(SPH),
        "the sort went wrong",
    ),
    scan_drops_a_level=(
        "scan_blocks.slang",
        "scan_blocks",
        ("level < 8", "level < 3"),
        by_pass(MPM),
        "the sort went wrong",
    ),
    sort_loses_a_particle=(
        "sort_order.slang",
        "sort_order",
        ("row < tank.rows;", "row < tank.rows && slot > 0;"),
        partial(physics.test_cinematic_liquid_floats_what_is_light, solver=SPH, density=3),
        "every substep",
    ),
    lopsided_filter=(
        "filter.slang",
        "filter",
        ("{ 1, 4, 6, 4, 1 }", "{ 1, 4, 6, 3, 2 }"),
        a_picture,
        "volume == near(",
    ),
    no_caustics=(
        "sunlight.slang",
        "sunlight",
        ("along = refract(along, normal, 1 / REFRACTION);", ""),
        a_picture,
        "result.sunlight ==",
    ),
    one_surface_only=(
        "march.slang",
        "march",
        ("MOST_SURFACES = 4", "MOST_SURFACES = 1"),
        a_picture,
        "as_bytes(exposed(light))",
    ),
)


@pytest.mark.parametrize("edit", FAULTS)
def test_a_faulty_shader_fails(gpu, tmp_path, monkeypatch, edit):
    file, name, change, gate, by = FAULTS[edit]
    faulty, baked = planted(tmp_path, f"liquid/{file}", change) / f"liquid/{name}.slang", device.shader
    monkeypatch.setattr(device, "shader", lambda wanted: faulty if wanted == name else baked(wanted))
    with caught(by):
        gate(gpu)


@pytest.mark.parametrize("edit", [MPM, SPH], ids=["mpm", "sph"])
def test_a_dropped_substep_fails(gpu, monkeypatch, edit):
    def one_short(self):
        return device.chain([self.sort, *self.passes.values()] * (edit.substeps - 1))

    monkeypatch.setattr(device.Liquid, "substeps", property(one_short))
    with pytest.raises(AssertionError, match=r"in some substep|every substep"):
        some_frames(gpu, edit)


@pytest.mark.parametrize("edit", ["sound"])
def test_sph_without_bodies_passes_untimed(gpu, tmp_path, edit):
    """As with --gpu-set solver=sph on the plain dam, and with --benchmark-disable."""
    test_liquid.pour(gpu, five_frames, scenes.puddle(SPH), (16, 16), tmp_path, "dam")
    assert {path.name for path in tmp_path.iterdir()} == {f"dam_sph-{gpu.info.id}.{kind}" for kind in ("png", "webp")}


@pytest.mark.parametrize("edit", ["one_bit"])
def test_a_run_that_does_not_repeat_fails(gpu, edit):
    scene = scenes.puddle(MPM)
    liquid = device.Liquid(gpu, scene.tank, scene.start)
    state = liquid.state(liquid.substeps.run())
    state.places.view(np.uint32)[7, 1] ^= 1
    with pytest.raises(AssertionError, match="frame 1 gave other places"):
        test_liquid.replay(Film(gpu, scene, SIZE), 1, 1, state)


@pytest.mark.parametrize(
    ("message", "spoil"),
    [
        ("not all finite", lambda state: state.motions[3, 2].fill(np.nan)),
        ("particles are outside", lambda state: state.places[3, :1].fill(2.999)),
        ("bodies are outside", lambda state: state.bodies["centre"][1].fill(30)),
        ("has shrunk", lambda state: state.places[:, 1].clip(max=4, out=state.places[:, 1])),
        ("energy grew", lambda state: state.motions[:, 0, 0].fill(0.03)),
    ],
)
def test_an_impossible_state_fails(message, spoil):
    scene = scenes.basin(MPM)
    state = replace(scene.start, **{name: values.copy() for name, values in vars(scene.start).items()})
    state.motions[:, 0, 3] = MPM.substeps

    def check():
        balance.check_state(scene, state, 1 + scene.period)
        balance.check_energy(scene, [state])

    check()
    spoil(state)
    with pytest.raises(AssertionError, match=message):
        check()
