"""The installed Python package. `.ci/run python` builds it and runs these."""

import copy
import multiprocessing
import os
import signal
from pathlib import Path
from typing import Any

import numpy as np
import pytest

pytest.importorskip("pinnace._library")

import pinnace

# Its solution is y = exp(-rate*t)*sin(x).
ROD = {
    "constants": {"rate": 1},
    "domain": {"t": np.array([0, 1]), "x": (0, "pi")},
    "states": ["θ"],
    "equations": ["θ_t = rate*θ_xx"],
    "conditions": {"t = 0": "θ = sin(x)", "boundary": "θ = 0"},
}


@pytest.fixture(scope="module")
def rod() -> pinnace.Result:
    return pinnace.solve(ROD, set={"rate": 2}, tol=1e-4, threads=1)


def test_a_result_broadcasts_its_inputs(rod: pinnace.Result) -> None:
    t, x = np.array([[0.1], [0.7]]), np.linspace(0, 3, 5)
    assert (rod.status, rod.cost, rod.inputs["x"]) == ("verified", None, (0, np.pi))
    np.testing.assert_allclose(rod(t=t, x=x)["θ"], np.exp(-2 * t) * np.sin(x), atol=2e-4)
    assert rod(t=0, x=1)["θ"].shape == () and rod(t=[], x=1)["θ"].shape == (0,)


def test_inputs_may_lie_in_memory_in_any_way(rod: pinnace.Result) -> None:
    x = np.linspace(0, 3, 5000)
    packed = np.zeros(x.size, [("flag", "u1"), ("x", "f8")])
    packed["x"] = x
    for column in (x[::-2], x.reshape(50, 100).T, packed["x"], x.astype(">f8"), x.astype("f4"), np.arange(3)):
        np.testing.assert_allclose(rod(t=0.5, x=column)["θ"], np.exp(-1) * np.sin(column), atol=2e-4)


def test_a_result_is_saved_loaded_and_exported(rod: pinnace.Result, tmp_path: Path) -> None:
    rod.save(tmp_path / "rod")
    assert pinnace.load(tmp_path / "rod")(t=0.5, x=1) == rod(t=0.5, x=1)
    pinnace.export(tmp_path / "rod", tmp_path / "c", "rod")
    assert "void rod_eval(" in (tmp_path / "c/rod.h").read_text()


def test_a_copy_outlives_its_result() -> None:
    result = pinnace.solve("lq-ode")
    expected, twin = result(t=0.5), copy.copy(result)
    del result
    assert twin(t=0.5) == expected


def solve_and_evaluate(rate: float) -> pinnace.Result:
    result = pinnace.solve(ROD, set={"rate": rate}, threads=2)
    result(t=np.linspace(0, 1, 10_000), x=1)
    return result


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_solve_and_send_back_their_results() -> None:
    solve_and_evaluate(1)  # starts this process's threads
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result = pool.apply_async(solve_and_evaluate, [2]).get(timeout=60)
    assert result(t=1, x=1)["θ"] == pytest.approx(np.exp(-2) * np.sin(1), abs=2e-3)


def test_a_result_shows_itself(rod: pinnace.Result) -> None:
    fields = rod.to_xarray(t=[0, 1])
    assert fields["θ"].dims == ("t", "x")
    np.testing.assert_allclose(fields["θ"].sel(t=0), np.sin(fields["x"]), atol=2e-4)
    assert rod.plot().axes[0].get_xlabel() == "t" and rod.plot(t=1).axes[0].get_xlabel() == "x"
    assert repr(rod).startswith("verified: ") and "srcdoc=" in (rod._repr_html_() or "")


def test_examples_can_be_explained_and_simulated() -> None:
    assert "lq-ode" in pinnace.examples()
    assert "y_adj" in pinnace.explain(pinnace.example("lq-ode"))
    assert pinnace.simulate("lq-ode").cost == pytest.approx(np.e - 1, rel=2e-3)


def test_errors_are_exceptions_with_the_commands_messages(rod: pinnace.Result) -> None:
    with pytest.raises(pinnace.InputError, match="did you mean `--time-limit`"):
        pinnace.solve(ROD, time_limt=3)
    with pytest.raises(pinnace.InputError, match="rat"):
        pinnace.solve({**ROD, "equations": ["θ_t = rat*θ_xx"]})
    with pytest.raises(ValueError, match="t = 2 is outside the domain"):
        rod(t=2, x=0)
    with pytest.raises(pinnace.InputError, match="give t, x"):
        rod(t=0)
    with pytest.raises(pinnace.InputError, match="leave out at least one of t, x"):
        rod.plot(t=0, x=0)


def test_values_of_the_wrong_type_are_named(rod: pinnace.Result) -> None:
    with pytest.raises(TypeError, match="control takes .* not Result"):
        pinnace.simulate("lq-ode", control=rod)
    with pytest.raises(TypeError, match="a problem holds .* not set"):
        pinnace.solve({**ROD, "states": {"θ"}})
    switch: Any = np.True_
    assert pinnace.solve("lq-ode", no_check=switch).status == "unchecked"


def test_an_exception_in_the_listener_ends_the_run() -> None:
    with pytest.raises(ZeroDivisionError):
        pinnace.solve("lq-ode", preset="paper", iterations=10**9, progress=lambda _: 1 / 0)


def test_ctrl_c_stops_the_run_and_saves_it(tmp_path: Path) -> None:
    pressed: list[pinnace.Progress] = []

    def press_once(progress: pinnace.Progress) -> None:
        if not pressed:
            pressed.append(progress)
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        pinnace.solve("lq-ode", preset="paper", iterations=10**9, output=tmp_path, progress=press_once)
    assert pinnace.load(tmp_path).status == "interrupted"


TANKS = {
    "parameters": {"goal": [0, 1]},
    "domain": {"t": [0, 2]},
    "states": ["h"],
    "controls": {"u": {"levels": [0, 2]}, "v": {"levels": [0, 1, 3]}},
    "equations": ["h_t = u - v"],
    "conditions": {"t = 0": "h = 1"},
    "minimize": {"domain": "(h - goal)^2"},
    "feedback": {"period": 1, "history": 2, "starts": {"h": [0, 1]}},
}


@pytest.mark.filterwarnings("ignore:.*(normalized|render modes)")
def test_environments_pass_gymnasiums_checker() -> None:
    from gymnasium.utils.env_checker import check_env

    for problem in (
        "rod",
        TANKS,
        {**TANKS, "controls": {"u": {"min": -1, "max": 1}, "v": {"levels": [0, 1]}}},
    ):
        check_env(pinnace.env(problem))


def test_an_environment_steps_its_plant() -> None:
    plant = pinnace.env(TANKS)
    np.testing.assert_allclose(plant.reset(options={"initial": True, "parameters": [0.5]})[0], [1, 1, 0.5])
    observation, reward, _, ended, _ = plant.step([1, 1])
    np.testing.assert_allclose([*observation, reward, ended], [1, 2, 0.5, -2.25, False])
    plant.set_parameters([1])
    observation, reward, _, ended, _ = plant.step([0, 2])
    np.testing.assert_allclose([*observation, reward, ended], [2, -1, 1, -4, True])
    with pytest.raises(pinnace.InputError, match="index of a level"):
        plant.step([0, -1])
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(plant)


def test_a_policy_is_learnt_on_a_surrogate(tmp_path: Path) -> None:
    twin = pinnace.surrogate("rod", tol=1e-2, threads=1, output=tmp_path / "twin")
    policy = pinnace.learn("rod", surrogate=twin, iterations=300, no_check=True, threads=1)
    assert (twin.status, policy.summary["kind"]) == ("verified", "learn")
    policy.export(tmp_path, "heater")
    assert "heater_step" in (tmp_path / "heater.h").read_text()
    saved, held = pinnace.env("rod", surrogate=tmp_path / "twin"), pinnace.env("rod", surrogate=twin)
    assert saved.reset(seed=1)[0].shape == held.reset(seed=1)[0].shape == (11,)
    assert saved.step(2)[1] == held.step(2)[1]
    with pytest.raises(pinnace.InputError, match="use `export`"):
        policy(t=0, x=0)
