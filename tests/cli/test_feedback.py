"""`surrogate`, `learn`, `simulate --surrogate`, and the C that they export."""

import ctypes
import math
from pathlib import Path

import pytest
from command import ROOT, STRICT_C, columns, evaluate, pinnace, refusal, run, summary, write

ROD = ROOT / "examples/rod.yaml"
CELLS = 20


@pytest.fixture(scope="module")
def twin(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("twin")
    pinnace("surrogate", ROD, "-o", folder, "--threads", 1)
    return folder


@pytest.fixture(scope="module")
def policy(tmp_path_factory: pytest.TempPathFactory, twin: Path) -> Path:
    folder = tmp_path_factory.mktemp("policy")
    pinnace("learn", ROD, "-o", folder, "--surrogate", twin, "--threads", 1, "--iterations", 40000)
    return folder


def changed(old: str, new: str) -> Path:
    assert old in ROD.read_text()
    return write("changed.yaml", ROD.read_text().replace(old, new))


def exported(result: str | Path) -> ctypes.CDLL:
    """Compiled strictly, with its stored values checked."""
    pinnace("export", result, "-o", "code", "--name", "rod")
    run(*STRICT_C, "-O1", "-shared", "-fPIC", "code/rod.c", "code/rod_test.c", "-lm", "-o", "rod.so")
    library = ctypes.CDLL(str(Path("rod.so").resolve()))
    assert library.rod_selftest() == 0
    return library


def floats(values: list[float]) -> "ctypes.Array[ctypes.c_float]":
    return (ctypes.c_float * len(values))(*values)


def one_period(rod: list[float], heat: float) -> list[float]:
    """By explicit differences, which share nothing with Pinnace."""
    for _ in range(6 * CELLS**2 // 10):
        padded = [rod[1] - 2 * rod[0] / CELLS, *rod, rod[-2] + 2 * heat / CELLS]
        rod = [(padded[i] + 4 * padded[i + 1] + padded[i + 2]) / 6 for i in range(CELLS + 1)]
    return rod


def test_the_exported_surrogate_follows_the_rod(twin: Path) -> None:
    assert summary(twin)["status"] == "verified"
    code, rod = exported(twin), [1.0] * (CELLS + 1)
    readings = floats(rod[::2])
    for period in range(100):
        heat = period * period % 5 / 4
        rod = one_period(rod, heat)
        code.rod_next(readings, floats([heat]), readings)
        assert list(readings) == pytest.approx(rod[::2], abs=1e-3)


def test_the_exported_policy_holds_the_rod_after_a_quench(policy: Path) -> None:
    code, memory, heat, misses = exported(policy), ctypes.create_string_buffer(1024), floats([0]), []
    rod = [0.1] * (CELLS + 1)
    code.rod_reset(memory)
    for _ in range(100):
        code.rod_step(memory, floats(rod[::2]), heat)
        rod = one_period(rod, heat[0])
        misses.append(rod[CELLS // 2] - 0.5)
    assert math.hypot(*misses[25:]) / math.sqrt(75) < 0.0039


def test_the_policy_fits_a_cortex_m4_with_no_heap(policy: Path) -> None:
    pinnace("export", policy, "-o", ".", "--name", "rod")
    target = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "--specs=nano.specs")
    linking = ("-nostartfiles", "-Wl,--entry=rod_step,--undefined=rod_reset,--gc-sections", "-lm")
    run("arm-none-eabi-gcc", *STRICT_C[1:], "-Os", *target, "rod.c", *linking, "-o", "rod.elf")
    total = int(run("arm-none-eabi-size", "rod.elf").stdout.splitlines()[1].split()[3])
    assert 10_000 < total < 32_000
    symbols = run("arm-none-eabi-nm", "rod.elf").stdout
    assert "alloc" not in symbols and "sbrk" not in symbols


def test_the_episode_replays_on_the_grid_and_on_the_surrogate(policy: Path, twin: Path) -> None:
    found = summary(policy)
    assert list(found["controllers"]) == ["dqn", "bang-bang", "pi", "mpc"]
    assert found["cost"] == found["controllers"]["dqn"]["cost"] < found["controllers"]["bang-bang"]["cost"]
    short = changed("t: [0, 20]", "t: [0, 2]")
    pinnace("simulate", short, "-o", "run", "--control", policy / "solution.csv", "--surrogate", twin)
    assert summary("run")["status"] == "verified"
    episode = columns((policy / "solution.csv").read_text())
    replayed = evaluate("run", "t,x\n" + "".join(f"{t},0.5\n" for t in episode["t"][:20]))
    assert replayed["T"] == pytest.approx(episode["T.5"][:20], abs=2e-4)
    assert replayed["u"] == episode["u"][:20]


def test_history_and_a_set_point_are_exported_and_a_seed_gives_the_same_bytes() -> None:
    for folder in ("first", "second"):
        pinnace("learn", "billet", "-o", folder, "--plant", "grid", "--iterations", 2000, "--no-check")
    assert Path("first/model.safetensors").read_bytes() == Path("second/model.safetensors").read_bytes()
    exported("first")
    assert "sensors[3]: the parameter goal" in Path("code/rod.h").read_text()


def test_the_papers_preset_runs_on_both_plants() -> None:
    pinnace("surrogate", ROD, "-o", "twin", "--preset", "paper", "--iterations", 2, code=1)
    assert summary("twin")["status"] == "inaccurate"
    exported("twin")
    pinnace("learn", ROD, "-o", "policy", "--preset", "paper", "--plant", "grid")
    assert summary("policy")["iterations"] == 400 * 20
    dqn = summary("policy")["controllers"]["dqn"]
    assert dqn["switches"] > 20 and dqn["mean"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("command", "old", "new", "cause"),
    [
        ("learn", ", levels: [0, 0.25, 0.5, 0.75, 1]", "", "add them, like"),
        ("surrogate", ", levels: [0, 0.25, 0.5, 0.75, 1]", "", "give it `levels`, or `min` and `max`"),
        ("learn", "{count: 11}", "[0, 1.5]", "outside the domain"),
        ("learn", "period: 0.1", "period: 30", "longer than the horizon"),
        ("learn", "x = 0.5: (T", "t = 20: (T", "a cost at one time"),
        ("learn", "(T - 0.5)^2", "(T - t/40)^2", "one of `parameters`"),
        ("learn", "T_t = T_xx", "T_t = T_xx + sin(t)", "--plant grid"),
        ("learn", "t = 0: T = 1", "t = 0: T = 1\n  domain: T <= 2", "cannot promise a limit"),
    ],
)
def test_a_problem_that_cannot_be_learnt_is_refused(command: str, old: str, new: str, cause: str) -> None:
    assert cause in refusal(command, changed(old, new), "-o", "out")


def test_what_does_not_go_together_is_refused(twin: Path, policy: Path) -> None:
    assert "needs a `feedback` section" in refusal("learn", "heat", "-o", "out")
    assert "--preset paper" in refusal("learn", ROD, "-o", "out", "--look-ahead", 2)
    assert "another plant" in refusal("learn", ROD, "-o", "out", "--surrogate", twin, "--set", "h=2")
    assert "comes from `learn`" in refusal("learn", ROD, "-o", "out", "--surrogate", policy)
    assert "would replace the surrogate" in refusal("learn", ROD, "-o", twin, "--surrogate", f"{twin}/.")
    simulate = ("simulate", ROD, "-o", "out", "--surrogate", twin, "--control")
    assert "varies within the period" in refusal(*simulate, write("u.csv", "t,u\n0,0\n0.05,1\n20,1\n"))
    assert "knows it from 0 to 1" in refusal(*simulate, write("u.csv", "t,u\n0,2\n20,2\n"))


def test_one_sensor_with_history_learns_on_a_fuller_surrogate() -> None:
    problem = changed("sensors: {x: {count: 11}}", "sensors: {x: [0.5]}\n  history: 3")
    pinnace("surrogate", problem, "-o", "twin", code=1)
    done = pinnace("learn", problem, "-o", "policy", "--surrogate", "twin", "--iterations", 20000)
    assert "do not determine the state" in done.stderr
    assert summary("policy")["controllers"]["dqn"]["std"] < 0.007
